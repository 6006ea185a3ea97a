"""Linear SVMs, one language against the rest (Alberti and Bacchiani (2011), eq 4 to 6)."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.runtime.threads import one_blas_thread
from lrtools.scores.blocks import Normalised, Subset, Vectors, weighted_sums
from lrtools.scores.hinge.ascent import ascend
from lrtools.scores.hinge.kernels import Kernel, StoredKernel, StreamedKernel
from lrtools.scores.hinge.liblinear import solve_with_liblinear
from lrtools.scores.hinge.problem import Problems
from lrtools.scores.hinge.working_set import finish
from lrtools.scores.moments import balancing_weights, mean_and_variance
from lrtools.scores.nap import nuisance_directions
from lrtools.scores.needs import choose_solver
from lrtools.settings.classifier import SvmSettings

log = logging.getLogger(__name__)

_EXTREME = 1e15  # Its square, and the inverse of that, still fit in float32.
_LEAST_DEVIATION = 1e-4  # As a share of the largest, so that a constant dimension is not blown up


@dataclass(frozen=True)
class Svms:
    """A row for each problem, for the vectors as the solver saw them."""

    weights: np.ndarray
    biases: np.ndarray
    coefficients: np.ndarray  # α·y: problems x vectors

    def dual_objective(self, row: int) -> float:
        """Eq 4. The bias's term makes up, to first order, for what is left of Σα·y."""
        coefficients = self.coefficients[row].astype(np.float64)
        weights = self.weights[row].astype(np.float64)
        objective = np.abs(coefficients).sum() - 0.5 * weights @ weights
        return float(objective - self.biases[row] * coefficients.sum())


def normalise(vectors: Vectors, standardise: bool = False) -> tuple[Normalised, float]:
    """The centred vectors, and their mean squared length.

    With a free bias, centring changes no score, and it keeps float32 products accurate.
    """
    mean, variance = mean_and_variance(vectors)
    length = np.sqrt(variance.sum() + np.sum(mean.astype(np.float64) ** 2))
    if not 1 / _EXTREME < length < _EXTREME:
        raise LrtoolsError(
            "the vectors' values are too large or too small for 32-bit arithmetic; multiply them "
            "by a constant that brings them near 1"
        )
    if not standardise:
        return Normalised(vectors, mean), float(variance.sum()) or 1.0
    deviations = np.sqrt(variance)
    scale = 1 / np.maximum(deviations, _LEAST_DEVIATION * deviations.max() + 1e-30)
    mean_square = float(variance @ scale**2) or 1.0
    return Normalised(vectors, mean, scale.astype(np.float32)), mean_square


def undo_normalising(
    vectors: Normalised, weights: np.ndarray, biases: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases for the vectors as they were given.

    A projection needs no undoing, because the weights are sums of projected vectors.
    """
    if vectors.scale is not None:
        weights = weights * vectors.scale
    return weights, biases - np.einsum("pd,d->p", weights, vectors.mean.astype(np.float64))


def solve_duals(
    centred: Vectors, problems: Problems, mean_square: float, solver: str, seed: int = 0
) -> Svms:
    """Solve with the solver `gram` or `blocks`."""
    with one_blas_thread:
        kernel: Kernel = StoredKernel(centred) if solver == "gram" else StreamedKernel(centred)
        solution = ascend(kernel, problems, mean_square, seed)
        finish(kernel, problems, solution)
    if solution.gaps.max() > kernel.tolerance:
        message = "the SVMs did not converge (duality gap %.2g, above %g); lower the cost"
        log.warning(message, solution.gaps.max(), kernel.tolerance)
    weights = weighted_sums(centred, solution.coefficients)  # Eq 6
    return Svms(weights, solution.biases, solution.coefficients.T)


def _vector_costs(labels: np.ndarray, sets: np.ndarray, cost: float, balance: bool) -> np.ndarray:
    """Vectors x training sets."""
    costs = cost * sets.T
    if balance:
        for own, is_member in zip(costs.T, sets, strict=True):
            own *= balancing_weights(np.bincount(labels[is_member]))[labels]
    return costs.astype(np.float32)


def fit_svms(
    vectors: Vectors, labels: np.ndarray, sets: np.ndarray, settings: SvmSettings
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Weights and biases for each training set, which is a row of `sets` that marks its vectors."""
    normalised, mean_square = normalise(vectors, settings.standardise)
    cost = settings.cost or settings.relative_cost / mean_square  # The default suits any scale.
    cost = max(cost, _EXTREME**-2)  # A smaller one would be zero in float32.
    languages = np.unique(labels)
    num_problems = len(languages) * (1 if settings.nap else len(sets))
    solver = choose_solver(vectors.shape[0], vectors.shape[1], num_problems, settings.solver)
    log.info("%s solver, cost %.4g", solver, cost)

    def fit_together(seen: Normalised, sets: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        problems = Problems(labels, languages, _vector_costs(labels, sets, cost, settings.balance))
        if solver == "liblinear":
            weights, biases = solve_with_liblinear(seen, problems, mean_square, settings.seed)
        else:
            svms = solve_duals(seen, problems, mean_square, solver, settings.seed)
            weights, biases = svms.weights, svms.biases
        weights, biases = undo_normalising(seen, weights, biases)
        return list(zip(np.split(weights, len(sets)), np.split(biases, len(sets)), strict=True))

    if not settings.nap:
        return fit_together(normalised, sets)
    fitted = []
    for is_member in sets:  # The nuisance is learnt from labels, so each set must have its own.
        own = Subset(normalised, np.flatnonzero(is_member))
        with one_blas_thread:
            nuisance = nuisance_directions(own, labels[is_member], settings.nap, settings.seed)
        fitted += fit_together(replace(normalised, nuisance=nuisance), is_member[None])
    return fitted
