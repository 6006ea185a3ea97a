"""The data-dependent relevance factor of You et al. (2011), which is Σ/Φ².

An utterance's centred statistic Ξ = F − N·m has the variance Σ·(τ·N + φ²·N²). The first term is
the noise of its frames, and the second comes from the shift of its means. The relevance is τ/φ².
So Ξ²/(Σ·N) lies around a line in N, with the intercept τ and the slope φ², which is fitted by
reweighted least squares. Φ is stored as √(Σ·φ²/τ), so that τ is not needed again.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lrtools.runtime.threads import in_batches, ordered_map
from lrtools.settings.phi import PhiSettings
from lrtools.vectors.gmm.model import Gmm, split_stats

USUAL_RELEVANCE = 16.0  # The start, and what the estimate tends to where there are no data
MIN_OCCUPANCY = 0.5  # A smaller N is made of weak posteriors, and lies far off the line.
_TAU_PRIOR_DEVIATION = 0.5  # Around 1, which is τ for hard posteriors and independent frames
_LEAST_TAU = 0.1
_ENOUGH_UTTERANCES = 500  # Or pooled languages, for each component to have a Φ of its own
_POOLING_ROUNDS = 10
_TINY = 1e-12
_VALUES_PER_BATCH = 1 << 18  # Shorter array operations would not let threads overlap.


@dataclass(frozen=True)
class PhiStats:
    """Weighted sums over utterances, for the regression of y = Ξ²/(Σ·N) on N. Arrays are C x D."""

    weight: np.ndarray
    n: np.ndarray
    n_squared: np.ndarray
    y: np.ndarray
    n_times_y: np.ndarray
    y_squared: float  # Summed over components and dimensions too
    num_terms: int  # Of that sum
    num_utterances: int

    @classmethod
    def zeros(cls, ubm: Gmm) -> "PhiStats":
        zero = np.zeros(ubm.means.shape)
        return cls(zero, zero, zero, zero, zero, 0.0, 0, 0)

    def __add__(self, other: "PhiStats") -> "PhiStats":
        return PhiStats(*(value + getattr(other, name) for name, value in vars(self).items()))

    @property
    def noise(self) -> float:
        """The variance of a y of weight 1. For a squared Gaussian it is 2/3 of the mean square."""
        return 2 / 3 * self.y_squared / self.num_terms if self.y_squared else 1.0


class Estimate(NamedTuple):
    value: np.ndarray
    variance: np.ndarray


def _phi_of(relevance: np.ndarray | float, ubm: Gmm, settings: PhiSettings) -> np.ndarray:
    bounded = np.clip(relevance, settings.min_relevance, settings.max_relevance)
    return np.sqrt(ubm.variances / bounded)


def initial_phi(ubm: Gmm, settings: PhiSettings) -> np.ndarray:
    return _phi_of(USUAL_RELEVANCE, ubm, settings)


def accumulate(ubm: Gmm, phi: np.ndarray, utterances: Iterable[np.ndarray]) -> PhiStats:
    """One pass over the statistics of utterances, or of pooled languages."""
    means, precisions = ubm.means.astype(np.float32), (1 / ubm.variances).astype(np.float32)
    # Components share their weights, as they share τ: weights of their own would bias it.
    inverse_relevance = np.mean(phi**2 / ubm.variances, axis=0).astype(np.float32)

    def of_batch(batch: list[np.ndarray]) -> PhiStats:
        stacked = np.array([stats[:, : 1 + ubm.dimension] for stats in batch], np.float32)
        counts, first, _ = split_stats(stacked, ubm.dimension)
        n = counts.repeat(ubm.dimension, axis=2)  # Quicker than broadcasting it many times
        y = np.square(first - n * means) * precisions / np.maximum(n, MIN_OCCUPANCY)
        is_used = n >= MIN_OCCUPANCY
        weight = is_used / np.square(1 + inverse_relevance * n)  # ∝ 1 / the variance of y
        weighted_n, weighted_y = weight * n, weight * y
        return PhiStats(
            weight=weight.sum(axis=0, dtype=np.float64),
            n=weighted_n.sum(axis=0, dtype=np.float64),
            n_squared=(weighted_n * n).sum(axis=0, dtype=np.float64),
            y=weighted_y.sum(axis=0, dtype=np.float64),
            n_times_y=(weighted_y * n).sum(axis=0, dtype=np.float64),
            y_squared=float((weighted_y * y).sum(dtype=np.float64)),
            num_terms=int(np.count_nonzero(is_used)),
            num_utterances=len(batch),
        )

    spoken = (stats for stats in utterances if stats[:, 0].any())
    batches = in_batches(spoken, max(1, _VALUES_PER_BATCH // means.size))
    return sum(ordered_map(of_batch, batches), PhiStats.zeros(ubm))


def _pool(estimates: Estimate) -> tuple[Estimate, np.ndarray]:
    """The mean of noisy estimates along the first axis, and the variance of their true values."""
    spread = np.zeros(estimates.value.shape[1:])
    for _ in range(_POOLING_ROUNDS):
        weights = 1 / (estimates.variance + spread)
        mean = np.average(estimates.value, axis=0, weights=weights)
        excess = (estimates.value - mean) ** 2 - estimates.variance
        spread = np.maximum(np.average(excess, axis=0, weights=weights**2), 0)
    return Estimate(mean, 1 / weights.sum(axis=0)), spread


def _shrink(
    estimates: Estimate, towards: np.ndarray | float, spread: np.ndarray | float
) -> np.ndarray:
    """Trust each estimate as far as its noise is small beside `spread`. The result is positive."""
    trust = spread / (spread + estimates.variance)
    return trust * np.maximum(estimates.value, 0) + (1 - trust) * towards


def _fit_tau(totals: PhiStats) -> np.ndarray:
    """The intercept of one line per dimension. Where N varies little, the dimensions share it."""
    weight, n, y = totals.weight.sum(axis=0), totals.n.sum(axis=0), totals.y.sum(axis=0)
    n_squared, n_times_y = totals.n_squared.sum(axis=0) + _TINY, totals.n_times_y.sum(axis=0)
    information = np.maximum(weight - n**2 / n_squared, _TINY)
    intercepts = (y - n * n_times_y / n_squared) / information
    by_dimension = Estimate(intercepts, totals.noise / information)
    overall, spread = _pool(by_dimension)
    shared = _shrink(overall, 1.0, _TAU_PRIOR_DEVIATION**2)
    return np.maximum(_shrink(by_dimension, shared, spread), _LEAST_TAU)


def _fit_inverse_relevance(totals: PhiStats, tau: np.ndarray) -> np.ndarray:
    """φ²/τ of each component, shrunk towards its dimension's, and that towards the overall one."""
    information = totals.n_squared + _TINY
    slopes = (totals.n_times_y - tau * totals.n) / information
    by_component = Estimate(slopes / tau, totals.noise / information / tau**2)
    by_dimension, within_dimensions = _pool(by_component)
    overall, between_dimensions = _pool(by_dimension)

    usual = 1 / USUAL_RELEVANCE
    # A slope of zero would erase the supervector, and the data cannot tell zero from this.
    least = min(np.sqrt(overall.variance), usual)
    shrunk = np.maximum(_shrink(overall, usual, usual**2), least)
    shrunk = _shrink(by_dimension, shrunk, between_dimensions)
    # Among few utterances or languages, single speakers make the components seem to differ.
    support = min(totals.num_utterances / _ENOUGH_UTTERANCES, 1)
    return _shrink(by_component, shrunk, support**2 * within_dimensions)


def update(ubm: Gmm, totals: PhiStats, settings: PhiSettings) -> tuple[np.ndarray, np.ndarray]:
    """The next Φ (C x D), and τ (D)."""
    tau = _fit_tau(totals)
    return _phi_of(1 / _fit_inverse_relevance(totals, tau), ubm, settings), tau


def shrink_towards_utterances(
    ubm: Gmm, by_language: np.ndarray, by_utterance: np.ndarray, utterances_per_language: float
) -> tuple[np.ndarray, float]:
    """A weighted geometric mean of the two estimates of Φ, and the weight of that by language.

    The mean of n utterances keeps 1/n of their variability. Where that is as large as what the
    languages show, Φ by language measures only chance.
    """
    by_chance = np.mean(by_utterance**2 / ubm.variances) / utterances_per_language
    trust = float(1 / (1 + (by_chance / np.mean(by_language**2 / ubm.variances)) ** 2))
    return by_language**trust * by_utterance ** (1 - trust), trust
