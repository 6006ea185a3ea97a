"""Paper A's Φ by EM, with eq 20 and 22 corrected. The relevance factor is Σ/Φ²."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lrtools.gmm.model import Gmm, split_stats
from lrtools.runtime.threads import ordered_map
from lrtools.settings import PhiSettings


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
    gain = (phi / ubm.variances).astype(np.float32)
    inverse_relevance = (phi**2 / ubm.variances).astype(np.float32)

    def of_one(stats: np.ndarray) -> PhiStats:
        counts, first, _ = split_stats(np.asarray(stats, np.float32), ubm.dimension)
        centred = first - counts * means  # Ξ
        zeta = 1 + inverse_relevance * counts
        beta = gain * centred / zeta  # Eq 21
        squared = beta * beta
        log_likelihood = 0.5 * float((squared * zeta - np.log(zeta)).sum())
        return PhiStats(beta * centred, counts * (1 / zeta + squared), log_likelihood, 1)

    spoken = (stats for stats in utterances if stats[:, 0].any())
    return sum(ordered_map(of_one, spoken, batch=8), PhiStats.zeros(ubm))


def maximise(ubm: Gmm, phi: np.ndarray, totals: PhiStats, settings: PhiSettings) -> np.ndarray:
    """Eq 20. Its objective is a parabola, so the bounded step cannot lower the likelihood."""
    seen = totals.denominator > 0
    best = np.divide(totals.numerator, totals.denominator, phi.copy(), where=seen)
    return _bound(best, ubm, settings)
