"""Paper A's Φ by EM, with eq 20 and 22 corrected. The relevance factor is Σ/Φ²."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lrtools.runtime.threads import in_batches, ordered_map
from lrtools.settings.phi import PhiSettings
from lrtools.vectors.gmm.model import Gmm, split_stats

_VALUES_A_BATCH = 1 << 18  # Shorter array operations would not let threads overlap.


@dataclass(frozen=True)
class PhiStats:
    numerator: np.ndarray  # Σ β·Ξ, C x D
    denominator: np.ndarray  # Σ N·E[z²]
    log_likelihood: float
    count: int

    @classmethod
    def zeros(cls, ubm: Gmm) -> "PhiStats":
        return cls(np.zeros(ubm.means.shape), np.zeros(ubm.means.shape), 0.0, 0)

    def __add__(self, other: "PhiStats") -> "PhiStats":
        return PhiStats(
            self.numerator + other.numerator,
            self.denominator + other.denominator,
            self.log_likelihood + other.log_likelihood,
            self.count + other.count,
        )


def _bound(phi: np.ndarray, ubm: Gmm, settings: PhiSettings) -> np.ndarray:
    """Where the data show no variability Φ tends to 0, which would erase the dimension."""
    least, most = ubm.variances / settings.max_relevance, ubm.variances / settings.min_relevance
    return np.clip(phi, np.sqrt(least), np.sqrt(most))


def initial_phi(ubm: Gmm, settings: PhiSettings) -> np.ndarray:
    return _bound(ubm.variances**-0.5, ubm, settings)


def expect(ubm: Gmm, phi: np.ndarray, utterances: Iterable[np.ndarray]) -> PhiStats:
    """The E step, over the statistics of utterances or of pooled languages."""
    means = ubm.means.astype(np.float32)
    inverse_relevance = (phi**2 / ubm.variances).astype(np.float32)
    gain = (phi / ubm.variances).astype(np.float32)  # Eq 21 is β = gain·Ξ/ζ.

    def of_batch(batch: list[np.ndarray]) -> PhiStats:
        stacked = np.array([stats[:, : 1 + ubm.dimension] for stats in batch], np.float32)
        counts, first, _ = split_stats(stacked, ubm.dimension)
        counts = counts.repeat(ubm.dimension, axis=2)  # Quicker than broadcasting thrice
        centred = first - counts * means  # Ξ
        zeta = 1 + inverse_relevance * counts
        explained = gain * centred * centred / zeta  # β·Ξ
        squared = gain * explained  # β²·ζ
        expected = counts * (1 + squared) / zeta  # N·E[z²]
        log_likelihood = 0.5 * float((squared - np.log(zeta)).sum())
        numerator, denominator = explained.sum(0, np.float64), expected.sum(0, np.float64)
        return PhiStats(numerator, denominator, log_likelihood, len(batch))

    spoken = (stats for stats in utterances if stats[:, 0].any())
    batches = in_batches(spoken, max(1, _VALUES_A_BATCH // means.size))
    return sum(ordered_map(of_batch, batches), PhiStats.zeros(ubm))


def maximise(ubm: Gmm, phi: np.ndarray, totals: PhiStats, settings: PhiSettings) -> np.ndarray:
    """Eq 20. Its objective is a parabola, so the bounded step cannot lower the likelihood."""
    seen = totals.denominator > 0
    best = np.divide(totals.numerator, totals.denominator, phi.copy(), where=seen)
    return _bound(best, ubm, settings)
