"""The SVM's dual problem, and how far given coefficients are from solving it.

It is eq 4 of Alberti and Bacchiani (2011). With the coefficients c = α·y and the Gram matrix K,
maximise y·c − ½ cᵀKc, where 0 <= α <= cost and Σc = 0. The bias is free: it has no penalty.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Problem:
    """The arrays have a row per vector and, for several problems, a column per problem."""

    signs: np.ndarray  # y
    costs: np.ndarray  # Zero for a vector that is left out

    def is_free(self, coefficients: np.ndarray) -> np.ndarray:
        """Which α lie strictly between their bounds. Those vectors belong exactly on the margin."""
        return (coefficients != 0) & (np.abs(coefficients) < self.costs)

    def gap_terms(
        self, coefficients: np.ndarray, scores: np.ndarray, largest_alpha: np.ndarray
    ) -> np.ndarray:
        """Each vector's part of the duality gap. None is negative.

        A cost that no α comes near can be lowered without changing the solution. The gap is
        measured at that lower cost, because a huge cost would magnify mere rounding.
        """
        shortfalls = 1 - self.signs * scores
        losses = np.minimum(self.costs, 2 * largest_alpha) * np.maximum(shortfalls, 0)
        return losses - np.abs(coefficients) * shortfalls

    def relative_gap(self, coefficients: np.ndarray, gap: float) -> float:
        """One problem's gap per unit of free α: about the mean error of scores on the margin."""
        alphas = np.abs(coefficients)
        imbalance = abs(coefficients.sum(dtype=np.float64))  # What Σc ≠ 0 could hide
        unit = max(alphas[self.is_free(coefficients)].sum(), alphas.max(), 1e-30)
        return float((gap + imbalance) / unit)

    def assess(
        self, coefficients: np.ndarray, projections: np.ndarray, solved: np.ndarray | None = None
    ) -> tuple[float, float]:
        """One problem's best bias and relative gap. The rows `solved` are known to be right."""
        bias = self.best_bias(projections)
        terms = self.gap_terms(coefficients, projections + bias, np.abs(coefficients).max())
        if solved is not None:
            terms[solved] = 0
        return bias, self.relative_gap(coefficients, terms.sum())

    def best_bias(self, projections: np.ndarray) -> float:
        """One problem's bias with the least hinge loss; in a tie, the middle of the range."""
        kinks = self.signs - projections
        order = np.argsort(kinks)
        costs = self.costs.astype(np.float64)
        # The loss's slope starts at minus the targets' costs, and each kink adds its vector's cost.
        slopes = np.cumsum(costs[order]) / costs[self.signs > 0].sum() - 1
        first, last = np.searchsorted(slopes, [-1e-9, 1e-9])
        return float(kinks[order[first]] + kinks[order[last]]) / 2


@dataclass(frozen=True)
class Problems:
    """One SVM for each training set and target language, numbered in that order."""

    labels: np.ndarray  # Each vector's language
    targets: np.ndarray  # The languages that are each set against the rest
    costs: np.ndarray  # vectors x training sets, in float32

    def __len__(self) -> int:
        return self.costs.shape[1] * len(self.targets)

    def __getitem__(self, number: int) -> Problem:
        training_set, target = divmod(number, len(self.targets))
        signs = np.where(self.labels == self.targets[target], 1, -1)
        return Problem(signs, self.costs[:, training_set])

    def block(self, rows: np.ndarray) -> Problem:
        """All the problems, on these rows alone."""
        signs = np.where(self.labels[rows, None] == self.targets, np.float32(1), np.float32(-1))
        costs = self.costs[rows].repeat(len(self.targets), axis=1)
        return Problem(np.tile(signs, self.costs.shape[1]), costs)


@dataclass(frozen=True)
class DualSolution:
    coefficients: np.ndarray  # α·y: vectors x problems
    projections: np.ndarray  # K·c, the scores without their biases: vectors x problems
    biases: np.ndarray
    gaps: np.ndarray  # Relative, as `Problem.relative_gap` gives them
