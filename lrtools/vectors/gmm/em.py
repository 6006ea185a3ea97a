"""EM for the UBM, as two steps between which statistics can be summed over shards."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from lrtools.vectors.gmm.model import Gmm, split_stats
from lrtools.vectors.gmm.posteriors import Aligner, in_chunks

DEAD_BELOW_FRAMES = 2.0
MIN_VARIANCE = 1e-8  # For a dimension that never varies


@dataclass(frozen=True)
class UbmStats:
    stats: np.ndarray  # C x [N, F, S], float64
    log_likelihood: float

    def __add__(self, other: "UbmStats") -> "UbmStats":
        return UbmStats(self.stats + other.stats, self.log_likelihood + other.log_likelihood)

    @property
    def num_frames(self) -> float:
        return float(self.stats[:, 0].sum())

    @property
    def mean_log_likelihood(self) -> float:
        return self.log_likelihood / max(self.num_frames, 1)


# Applies a function to batches of chunks. The caller decides how the batches share the cores.
BatchMap = Callable[
    [Callable[[Iterable[np.ndarray]], UbmStats], Iterable[np.ndarray]], Iterable[UbmStats]
]


def _one_batch(
    function: Callable[[Iterable[np.ndarray]], UbmStats], chunks: Iterable[np.ndarray]
) -> list[UbmStats]:
    return [function(chunks)]


def expect(
    gmm: Gmm, utterances: Iterable[np.ndarray], map_batches: BatchMap = _one_batch
) -> UbmStats:
    """The E step. Each utterance is aligned alone, so sharding cannot change a posterior."""
    aligner = Aligner(gmm)
    nothing = UbmStats(np.zeros((gmm.num_components, 1 + 2 * gmm.dimension)), 0.0)

    def of_batch(batch: Iterable[np.ndarray]) -> UbmStats:
        total, log_likelihood = nothing.stats.copy(), 0.0
        for stats, part in map(aligner.accumulate, batch):
            total += stats
            log_likelihood += part
        return UbmStats(total, log_likelihood)

    chunks = chain.from_iterable(map(in_chunks, utterances))
    return sum(map_batches(of_batch, chunks), nothing)


def maximise(totals: UbmStats, variance_floor: float) -> tuple[Gmm, int]:
    """The M step, and how many dead components it revived.

    The floor is a share of each dimension's overall variance.
    """
    counts, first, second = split_stats(totals.stats, totals.stats.shape[1] // 2)
    num_frames = totals.num_frames
    overall = second.sum(axis=0) / num_frames - (first.sum(axis=0) / num_frames) ** 2
    floor = np.maximum(variance_floor * overall, MIN_VARIANCE)
    divisor = np.maximum(counts, 1e-10)
    means = first / divisor
    variances = np.maximum(second / divisor - means**2, floor)

    weights = counts[:, 0].copy()
    dead = np.flatnonzero(weights < min(DEAD_BELOW_FRAMES, weights.max()))
    for component in dead:  # It takes half of the heaviest, cut across its widest dimension.
        donor = weights.argmax()
        widest = (variances[donor] / floor).argmax()
        offset = 0.5 * np.sqrt(variances[donor, widest])
        weights[[component, donor]] = weights[donor] / 2
        means[component], variances[component] = means[donor], variances[donor]
        means[[component, donor], widest] += offset, -offset
    return Gmm(weights / weights.sum(), means, variances), len(dead)
