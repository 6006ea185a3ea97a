"""Finishing the problems that block ascent is slow on, as with short vectors or a high cost.

Few vectors then lie near the margin. LIBSVM solves for those exactly, while the other support
vectors of each side are tied together as one mean vector. This repeats until the gap is closed.
"""

import warnings

import numpy as np

from lrtools.runtime.progress import progress
from lrtools.runtime.threads import in_batches, ordered_map
from lrtools.scores.hinge.kernels import Kernel
from lrtools.scores.hinge.problem import DualSolution, Problem, Problems

MIN_ROWS, MAX_ROWS = 1024, 4096
MAX_ROUNDS = 30
AT_ONCE = 4  # Each problem in hand holds a Gram matrix of its working set.
_ROWS_PER_FREE_VECTOR = 2
_TOLERANCE, _LOOSE_TOLERANCE = 1e-5, 1e-3
_STEPS_PER_VECTOR = 200  # It usually takes under 10.


def _rows_wanted(problem: Problem, coefficients: np.ndarray) -> int:
    wanted = max(MIN_ROWS, _ROWS_PER_FREE_VECTOR * problem.is_free(coefficients).sum())
    return int(min(wanted, np.count_nonzero(problem.costs)))


def fits_working_set(problem: Problem, coefficients: np.ndarray) -> bool:
    return _rows_wanted(problem, coefficients) <= MAX_ROWS


def _choose_rows(problem: Problem, coefficients: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The vectors whose α is most in doubt: the free ones, then the misplaced, then the near."""
    shortfalls = 1 - problem.signs * scores
    safety = np.where(coefficients == 0, -shortfalls, shortfalls)
    safety[problem.is_free(coefficients)] = -np.inf
    safety[problem.costs == 0] = np.inf
    size = min(_rows_wanted(problem, coefficients), MAX_ROWS)
    return np.sort(np.argsort(safety, kind="stable")[:size])


def _solve_with_libsvm(gram: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> np.ndarray:
    import sklearn.svm  # It takes a second to import, and most runs never come here.

    warnings.filterwarnings("ignore", "Solver terminated early", module="sklearn.svm")
    limit = _STEPS_PER_VECTOR * len(gram)
    machine = sklearn.svm.SVC(C=1, kernel="precomputed", tol=_TOLERANCE, max_iter=limit)
    with sklearn.config_context(assume_finite=True):
        machine.fit(gram, signs, sample_weight=costs)
        if machine.fit_status_:  # At a high cost, the rounding of float32 exceeds the tolerance.
            machine.set_params(tol=_LOOSE_TOLERANCE, max_iter=-1)
            machine.fit(gram, signs, sample_weight=costs)
    coefficients = np.zeros(len(gram))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients


def _solve_rows(
    kernel: Kernel, problem: Problem, coefficients: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The best coefficients when, outside `rows`, each side's α keep their proportions."""
    tied = np.abs(coefficients, dtype=np.float64)
    tied[rows] = 0
    sides = np.array([side for side in (1, -1) if tied[problem.signs == side].any()], int)
    tied_by_side = tied[:, None] * (problem.signs[:, None] == sides)
    totals = tied_by_side.sum(axis=0)
    mixtures = tied_by_side / totals
    solved = _solve_with_libsvm(
        kernel.reduced_gram(rows, mixtures),
        np.concatenate([problem.signs[rows], sides]),
        np.concatenate([problem.costs[rows], totals]),
    )
    improved = mixtures @ solved[len(rows) :]
    improved[rows] = solved[: len(rows)]
    return improved


def finish(kernel: Kernel, problems: Problems, solution: DualSolution) -> None:
    """Close, in place, the gaps that are still open."""
    coefficients, projections = solution.coefficients, solution.projections

    def improve(number: int) -> np.ndarray:
        problem, own = problems[number], coefficients[:, number]
        rows = _choose_rows(problem, own, projections[:, number] + solution.biases[number])
        coefficients[:, number] = _solve_rows(kernel, problem, own, rows)
        return rows

    pending = [
        number
        for number in np.flatnonzero(solution.gaps > kernel.tolerance).tolist()
        if fits_working_set(problems[number], coefficients[:, number])
    ]
    for _ in range(MAX_ROUNDS):
        if not pending:
            return
        solved: list[np.ndarray] = []
        for numbers in in_batches(progress(pending, "working sets", len(pending)), AT_ONCE):
            solved += ordered_map(improve, numbers)
        kernel.restart(coefficients[:, pending])
        projections[:, pending] = kernel.projections()
        for number, rows in zip(pending, solved, strict=True):
            assessed = problems[number].assess(
                coefficients[:, number], projections[:, number], rows
            )
            solution.biases[number], solution.gaps[number] = assessed
        pending = [number for number in pending if solution.gaps[number] > kernel.tolerance]
