"""The SVMs by LIBLINEAR, which holds the vectors in memory and penalises its bias."""

import ctypes
import logging

import numpy as np

from lrtools.scores.blocks import Vectors
from lrtools.scores.hinge.problem import Problems

log = logging.getLogger(__name__)


def solve_with_liblinear(
    centred: Vectors, problems: Problems, mean_square: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases. The penalty on the bias matters little on centred vectors.

    LIBLINEAR takes one cost for the target language and one for the rest, so each is a mean.
    """
    from liblinear.liblinear import PRINT_STRING_FUN
    from liblinear.liblinearutil import parameter, problem, train
    from scipy.sparse import csr_matrix

    constant = mean_square**0.5  # The bias's feature is as long as a typical vector.
    printed: list[bytes] = []
    weights, biases = [], []
    for set_costs in problems.costs.T:
        rows = np.flatnonzero(set_costs)
        data = problem(np.ones(len(rows)), csr_matrix(centred[rows]), constant)
        costs, labels = set_costs[rows].astype(np.float64), problems.labels[rows]
        for target in problems.targets:  # In turn, since all share the C library's random numbers
            is_target = labels == target
            np.ctypeslib.as_array(data.y, (len(rows),))[:] = np.where(is_target, 1, -1)
            own, rest = costs[is_target].mean(), costs[~is_target].mean()
            options = parameter(f"-s 3 -c {rest} -w1 {own / rest} -B {constant} -e 0.01")
            options.print_func = PRINT_STRING_FUN(printed.append)
            ctypes.CDLL(None).srand(seed + 1)
            weight, bias = train(data, options).get_decfun()
            weights.append(np.array(weight, np.float32))
            biases.append(bias)
        del data  # Before the next is built
    if any(b"max number of iterations" in text for text in printed):
        log.warning("LIBLINEAR did not converge; lower the cost, or use --solver auto")
    return np.array(weights), np.array(biases)
