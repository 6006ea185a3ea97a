"""NIST's detection metrics. Utterances carry weights, so that resampling needs no new sort."""

from functools import cached_property

import numpy as np

OUT_OF_SET = -1
TARGET_PRIOR = 0.5
OUT_OF_SET_PRIOR = 0.2


class Sweep:
    """A threshold that rises through the distinct scores; ties move together."""

    def __init__(self, scores: np.ndarray) -> None:
        self._order = np.argsort(scores, axis=None)
        ranked = scores.ravel()[self._order]
        self._ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)

    def rejected(self, weights: np.ndarray) -> np.ndarray:
        """The weight at or below each threshold, from none of it to all."""
        return np.append(0, np.cumsum(weights.ravel()[self._order])[self._ends])

    def error_rates(self, targets: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Miss and false-alarm rates, given each trial's weight as a target and as a non-target."""
        missed, refused = self.rejected(targets), self.rejected(others)
        return missed / missed[-1], 1 - refused / refused[-1]


def equal_error_rate(miss: np.ndarray, false_alarm: np.ndarray) -> float:
    """Where the straight lines between the points cross miss = false alarm."""
    return float(np.interp(0, miss - false_alarm, miss))


class Trials:
    """Every utterance against every language. A label is a column's number, or `OUT_OF_SET`."""

    def __init__(self, llrs: np.ndarray, labels: np.ndarray) -> None:
        self.llrs, self.labels = llrs, labels
        self.is_target = labels[:, None] == np.arange(llrs.shape[1])
        self._sweep = Sweep(llrs)

    @cached_property
    def decisions(self) -> np.ndarray:
        """The top language of each utterance; `OUT_OF_SET` for a tie, as where nothing is said."""
        tied = (self.llrs == self.llrs.max(axis=1, keepdims=True)).sum(axis=1) > 1
        return np.where(tied, OUT_OF_SET, self.llrs.argmax(axis=1))

    @cached_property
    def _log_costs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each utterance's bits, summed over its target trial and over its others."""
        against = np.where(self.is_target, -self.llrs, self.llrs)
        bits = (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))) / np.log(2)
        return bits.sum(axis=1, where=self.is_target), bits.sum(axis=1, where=~self.is_target)

    def _split(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.is_target * weights[:, None], ~self.is_target * weights[:, None]

    def det_curve(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._sweep.error_rates(*self._split(weights))

    def cost_weights(self, weights: np.ndarray) -> np.ndarray:
        """What each trial adds to its language's cost if it goes wrong; NaN if Cavg is undefined.

        Languages with no utterance are left out.
        """
        class_sizes = np.bincount(self.labels + 1, weights, self.llrs.shape[1] + 1)
        present = class_sizes[1:] > 0
        if present.sum() < 2:
            return np.full(self.llrs.shape, np.nan)
        out_of_set = OUT_OF_SET_PRIOR if class_sizes[0] else 0
        other = (1 - TARGET_PRIOR - out_of_set) / (present.sum() - 1)
        priors = np.where(self.labels == OUT_OF_SET, out_of_set, other)[:, None]
        shares = weights / np.maximum(class_sizes[self.labels + 1], 1e-300)
        return np.where(self.is_target, TARGET_PRIOR, priors) * shares[:, None] * present

    @cached_property
    def is_error(self) -> np.ndarray:
        return (self.llrs > 0) != self.is_target

    def summary(self, weights: np.ndarray) -> dict[str, float]:
        """Open-set figures if any weight is on out-of-set utterances, else closed-set."""
        targets, others = self._split(weights)
        costs = self.cost_weights(weights)
        costs /= max(np.count_nonzero(targets.any(axis=0)), 1)
        accept_all = costs[~self.is_target].sum()
        cost_curve = accept_all + self._sweep.rejected(np.where(self.is_target, costs, -costs))
        in_set = weights * (self.labels != OUT_OF_SET)
        target_bits, other_bits = self._log_costs
        cllr = (weights @ target_bits / targets.sum() + weights @ other_bits / others.sum()) / 2
        return {
            "eer": equal_error_rate(*self._sweep.error_rates(targets, others)),
            "cavg": float(np.sum(costs * self.is_error)),
            "min_cavg": float(np.maximum(cost_curve.min(), 0)),
            "cllr": float(cllr),
            "accuracy": float(np.average(self.decisions == self.labels, weights=in_set)),
        }


def pooled_eer(scores: np.ndarray, is_target: np.ndarray) -> float:
    if is_target.all() or not is_target.any():
        return np.nan
    return equal_error_rate(*Sweep(scores).error_rates(is_target, ~is_target))
