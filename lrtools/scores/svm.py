"""Hinge-loss SVMs, one language against the rest (paper B eq 4 to 6)."""

import ctypes
import sys
import threading
import warnings
from dataclasses import dataclass
from importlib import import_module
from itertools import combinations_with_replacement

import numpy as np

from lrtools.runtime.threads import num_threads, ordered_map

TOLERANCE, LOOSE_TOLERANCE = 1e-5, 1e-3
_STEPS_A_VECTOR = 200  # It usually takes under 10.
UNEVEN_RATIO = 2.5
_TILE = 512


def default_cost(centred: np.ndarray) -> float:
    """A cost that gives the same scores however the vectors are scaled."""
    mean_square = np.einsum("ud,ud->u", centred, centred).mean(dtype=np.float64)
    return 1 / float(mean_square or 1)


def evening_gains(held_out: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A gain for each language's scores, which is 1 unless its amount of data is far from typical.

    An SVM with more positives gives wider scores, and one shared scale would trust them too much.
    """
    is_other = labels[:, None] != np.arange(held_out.shape[1])
    sizes, spreads = np.bincount(labels), held_out.std(axis=0, where=is_other) + 1e-12
    is_uneven = np.abs(np.log(sizes / np.median(sizes))) > np.log(UNEVEN_RATIO)
    return np.where(is_uneven, np.median(spreads) / spreads, 1)


def gram_matrix(vectors: np.ndarray) -> np.ndarray:
    """All inner products, computed in float32 and held in the float64 that the solver needs."""
    gram = np.empty((len(vectors), len(vectors)))
    tiles = [slice(start, start + _TILE) for start in range(0, len(vectors), _TILE)]

    def fill(pair: tuple[slice, slice]) -> None:
        rows, columns = pair
        gram[rows, columns] = product = vectors[rows] @ vectors[columns].T
        gram[columns, rows] = product.T

    list(ordered_map(fill, combinations_with_replacement(tiles, 2)))
    return gram


@dataclass(frozen=True)
class DualSolution:
    coefficients: np.ndarray  # α·y for each utterance
    bias: float


def load_solver_meanwhile() -> None:
    """Importing scikit-learn takes a second, which a spare core can spend beside other work."""
    if num_threads() > 1 and "sklearn" not in sys.modules:
        threading.Thread(target=import_module, args=["sklearn.svm"]).start()


def solve_dual(gram: np.ndarray, is_target: np.ndarray, cost: float) -> DualSolution:
    """Eq 4 exactly, with a free bias."""
    import sklearn.svm

    warnings.filterwarnings("ignore", "Solver terminated early", module="sklearn.svm")
    machine = sklearn.svm.SVC(C=cost, kernel="precomputed")
    with sklearn.config_context(assume_finite=True):
        machine.set_params(tol=TOLERANCE, max_iter=_STEPS_A_VECTOR * len(gram)).fit(gram, is_target)
        if machine.fit_status_:  # At a high cost, the rounding of float32 exceeds the tolerance.
            machine.set_params(tol=LOOSE_TOLERANCE, max_iter=-1).fit(gram, is_target)
    coefficients = np.zeros(len(gram))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return DualSolution(coefficients, float(machine.intercept_[0]))


def solve_duals(
    gram: np.ndarray, targets: np.ndarray, cost: float
) -> tuple[np.ndarray, np.ndarray]:
    """α·y (languages x utterances) and the biases, for `targets` of that same shape."""
    solutions = list(ordered_map(lambda is_target: solve_dual(gram, is_target, cost), targets))
    return np.array([s.coefficients for s in solutions]), np.array([s.bias for s in solutions])


def solve_duals_without_nuisance(
    gram: np.ndarray, targets: np.ndarray, cost: float, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    """`solve_duals` after nuisance attribute projection, which is folded into the coefficients.

    The nuisance is the `rank` directions along which vectors vary most within their languages.
    """
    from scipy.linalg import eigh

    shares = targets / targets.sum(axis=1, keepdims=True)

    def within(matrix: np.ndarray) -> np.ndarray:
        return matrix - targets.T @ (shares @ matrix)

    rank = min(rank, len(gram) - 1)
    spreads, axes = eigh(within(within(gram).T), subset_by_index=[len(gram) - rank, len(gram) - 1])
    real = spreads > 1e-6 * spreads.max()
    directions = within(axes[:, real]) / np.sqrt(spreads[real])  # As combinations of the vectors
    nuisance = gram @ directions
    coefficients, biases = solve_duals(gram - nuisance @ nuisance.T, targets, cost)
    return coefficients - coefficients @ nuisance @ directions.T, biases


def solve_with_liblinear(
    centred: np.ndarray, targets: np.ndarray, cost: float, seed: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Weights, biases, and whether all converged within LIBLINEAR's fixed 300 passes.

    It penalises its bias, which matters little on centred data.
    """
    from liblinear.liblinear import PRINT_STRING_FUN
    from liblinear.liblinearutil import parameter, problem, train
    from scipy.sparse import csr_matrix

    count, dimension = centred.shape
    constant = default_cost(centred) ** -0.5  # As long as a typical vector
    columns = np.tile(np.arange(dimension, dtype=np.int32), count)
    rows = csr_matrix((centred.ravel(), columns, np.arange(count + 1) * dimension), centred.shape)
    data = problem(np.ones(count), rows, constant)
    options = parameter(f"-s 3 -c {float(cost)!r} -B {float(constant)!r} -e 0.01")
    printed: list[bytes] = []
    options.print_func = PRINT_STRING_FUN(printed.append)
    weights, biases = [], []
    for is_target in targets:  # One at a time, since all share the C library's random numbers
        np.ctypeslib.as_array(data.y, (count,))[:] = np.where(is_target, 1, -1)
        ctypes.CDLL(None).srand(seed + 1)
        weight, bias = train(data, options).get_decfun()
        weights.append(weight)
        biases.append(bias)
    converged = not any(b"max number of iterations" in text for text in printed)
    return np.array(weights, np.float32), np.array(biases), converged
