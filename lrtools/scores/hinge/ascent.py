"""Ascent on random blocks of the dual, for all the problems in the same passes.

The bias is the Lagrange multiplier of Σc = 0, and is found by the method of multipliers.
"""

import logging
import time

import numpy as np

from lrtools.runtime.progress import SECONDS_BETWEEN_LINES
from lrtools.runtime.threads import ordered_map
from lrtools.scores.blocks import BLOCK_ROWS, in_blocks
from lrtools.scores.hinge.kernels import Kernel
from lrtools.scores.hinge.problem import DualSolution, Problems
from lrtools.scores.hinge.working_set import fits_working_set

log = logging.getLogger(__name__)

MAX_PASSES = 200
STEPS_PER_BLOCK = 25
_PROBLEMS_PER_THREAD = 128
_BIAS_STIFFNESS = 5.0  # The eigenvalue that the penalty on Σc adds to a block of unit vectors
_GAP_LAG = 2.5  # About how many times the gap seen during a pass exceeds the gap after it
_RATE_PASSES = 4  # The passes over which the rate of convergence is measured


def _largest_eigenvalue_bound(matrix: np.ndarray) -> float:
    """The eighth root of the sum of the eigenvalues' eighth powers, for a symmetric matrix."""
    square = matrix @ matrix
    return float(np.linalg.norm((square @ square).astype(np.float64))) ** 0.25


def _fista(
    contraction: np.ndarray, offset: np.ndarray, start: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """Accelerated projected gradient, where a plain step takes c to contraction @ c + offset."""
    lower, upper = np.minimum(bounds, 0), np.maximum(bounds, 0)
    current = ahead = start
    for step in range(STEPS_PER_BLOCK):
        previous, current = current, contraction @ ahead
        current += offset
        np.minimum(np.maximum(current, lower, out=current), upper, out=current)
        ahead = current - previous
        ahead *= step / (step + 3)
        ahead += current
    return current


def _ascend_block(
    gram: np.ndarray, slopes: np.ndarray, start: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """Better coefficients for one block, as rows x problems.

    `slopes` is the dual's gradient at `start`. Each coefficient lies between 0 and its bound.
    """
    lengths = np.sqrt(gram.diagonal())[:, None]
    step_sizes = 1 / (lengths**2 * _largest_eigenvalue_bound(gram / lengths / lengths.T))
    contraction = np.eye(len(gram), dtype=np.float32) - step_sizes * gram

    def ascend_some(numbers: np.ndarray) -> np.ndarray:
        own_slopes, own_start, own_bounds = (a.take(numbers, 1) for a in (slopes, start, bounds))
        offset = step_sizes * (own_slopes + gram @ own_start)
        return _fista(contraction, offset, own_start, own_bounds)

    groups = in_blocks(np.arange(start.shape[1]), _PROBLEMS_PER_THREAD)
    return np.hstack(list(ordered_map(ascend_some, groups)))


class _Ascent:
    def __init__(self, kernel: Kernel, problems: Problems, mean_square: float) -> None:
        self.kernel, self.problems = kernel, problems
        count = len(problems.labels)
        self.coefficients = np.zeros((count, len(problems)), np.float32)
        self.biases = np.zeros(len(problems), np.float32)
        # With a low cost Σc is small, so the bias needs a larger multiple of it to move.
        unit = max(mean_square, 1 / float(problems.costs.mean()))
        self.penalty = _BIAS_STIFFNESS * unit / min(count, BLOCK_ROWS)
        kernel.restart(self.coefficients)

    def run_pass(self, order: np.ndarray) -> np.ndarray:
        """Improve each block in turn. Returns the relative gaps that were seen on the way."""
        coefficients, gaps = self.coefficients, np.zeros(len(self.problems))
        largest_alpha = np.maximum(coefficients.max(axis=0), -coefficients.min(axis=0))
        for rows in map(np.sort, in_blocks(order)):
            block, before = self.problems.block(rows), coefficients[rows]
            gram, projections = self.kernel.visit(rows)
            scores = projections + self.biases
            gaps += block.gap_terms(before, scores, largest_alpha).sum(axis=0)
            slopes, bounds = block.signs - scores, block.signs * block.costs
            coefficients[rows] = after = _ascend_block(gram + self.penalty, slopes, before, bounds)
            self.kernel.update(after - before)
            self.biases += self.penalty * (after - before).sum(axis=0)
        self.biases += self.penalty * coefficients.sum(axis=0, dtype=np.float64)
        return np.array(
            [self.problems[n].relative_gap(coefficients[:, n], gap) for n, gap in enumerate(gaps)]
        )

    def can_hand_over(self, is_open: np.ndarray) -> bool:
        numbers = np.flatnonzero(is_open).tolist()
        return all(fits_working_set(self.problems[n], self.coefficients[:, n]) for n in numbers)

    def solution(self) -> DualSolution:
        """The present coefficients with their best biases and true gaps. It takes half a pass."""
        projections = self.kernel.projections()
        assessed = [
            self.problems[number].assess(self.coefficients[:, number], projections[:, number])
            for number in range(len(self.problems))
        ]
        biases, gaps = np.array(assessed).T
        return DualSolution(self.coefficients, projections, biases, gaps)


def _is_slow(history: list[float], kernel: Kernel) -> bool:
    """Whether, at its recent rate, the gap would outlast the kernel's patience."""
    if len(history) < 2 * _RATE_PASSES:
        return False
    rate = min(history[-1] / history[-1 - _RATE_PASSES], 1) ** (1 / _RATE_PASSES)
    return history[-1] * rate**kernel.patience > kernel.tolerance


def ascend(kernel: Kernel, problems: Problems, mean_square: float, seed: int) -> DualSolution:
    """Pass over the vectors until the gaps are closed, or working sets would close them sooner.

    `mean_square` is the mean of K's diagonal.
    """
    ascent, rng = _Ascent(kernel, problems, mean_square), np.random.default_rng(seed)
    history: list[float] = []
    last_report = time.monotonic()
    for number in range(1, MAX_PASSES + 1):
        gaps = ascent.run_pass(rng.permutation(len(problems.labels))) / _GAP_LAG
        if number == 1:  # It began with no α, which gives no measure of the gap.
            continue
        history.append(gaps.max())
        if time.monotonic() - last_report > SECONDS_BETWEEN_LINES:
            message = "pass %d: the duality gap is %.2g, and must fall to %g"
            log.info(message, number, gaps.max(), kernel.tolerance)
            last_report = time.monotonic()
        if gaps.max() <= kernel.tolerance:
            solution = ascent.solution()
            if solution.gaps.max() <= kernel.tolerance:
                return solution
        elif _is_slow(history, kernel) and ascent.can_hand_over(gaps > kernel.tolerance):
            break
    return ascent.solution()
