"""i-vectors: an utterance's means as m + T·w, with a standard normal w of few dimensions."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lrtools.runtime.threads import in_batches, ordered_map
from lrtools.settings.pooling import IvectorSettings
from lrtools.vectors.gmm.model import Gmm, split_stats

log = logging.getLogger(__name__)

BATCH = 128
_START_VARIANCE = 0.1  # Of a mean, in the UBM's variances


class _Posterior(NamedTuple):
    counts: np.ndarray  # utterances x C
    centred: np.ndarray  # utterances x C·D, in the UBM's deviations
    precisions: np.ndarray  # utterances x R x R
    projected: np.ndarray  # utterances x R: the precision times the mean


def _triangle_places(size: int) -> np.ndarray:
    """For each element of a symmetric matrix, its place in the flattened upper triangle."""
    upper = np.triu_indices(size)
    places = np.zeros((size, size), np.intp)
    places[upper] = places.T[upper] = np.arange(len(upper[0]))
    return places


class IvectorExtractor:
    """`matrix` is T in the UBM's deviations: C x D x R."""

    def __init__(self, ubm: Gmm, matrix: np.ndarray) -> None:
        self.matrix, self.rank = matrix, matrix.shape[2]
        self._means, self._scale = np.float32(ubm.means), np.float32(ubm.variances**-0.5)
        # Symmetric R x R matrices are summed as their upper triangles, which halves the work.
        upper = np.triu_indices(self.rank)
        self._products = np.array([(block.T @ block)[upper] for block in matrix])
        self._places = _triangle_places(self.rank)

    def posterior(self, stats: np.ndarray) -> _Posterior:
        counts, first, _ = split_stats(np.asarray(stats, np.float32), self.matrix.shape[1])
        centred = ((first - counts * self._means) * self._scale).reshape(len(stats), -1)
        counts = np.ascontiguousarray(counts[..., 0])
        precisions = (counts @ self._products).take(self._places, axis=-1)
        precisions += np.eye(self.rank, dtype=np.float32)
        return _Posterior(counts, centred, precisions, centred @ self.matrix.reshape(-1, self.rank))

    def __call__(self, stats: np.ndarray) -> np.ndarray:
        """For utterances x C x [N, F], the posterior means at unit length."""
        posterior = self.posterior(stats)
        means = np.linalg.solve(posterior.precisions, posterior.projected[..., None])[..., 0]
        return means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-30)


@dataclass
class IvectorStats:
    """The sums of the E step. Symmetric R x R matrices are held as their upper triangles."""

    count: int
    log_likelihood: float  # Up to a constant
    squares: np.ndarray  # Σ E[w·wᵀ]
    squares_by_component: np.ndarray  # Σ N·E[w·wᵀ], for each component
    cross: np.ndarray  # Σ F·E[w]ᵀ, with centred F: C·D x R

    @classmethod
    def zeros(cls, matrix: np.ndarray) -> "IvectorStats":
        components, dimension, rank = matrix.shape
        triangle = rank * (rank + 1) // 2
        by_component = np.zeros((components, triangle))
        return cls(
            0, 0.0, np.zeros(triangle), by_component, np.zeros((components * dimension, rank))
        )

    def __iadd__(self, other: "IvectorStats") -> "IvectorStats":
        self.count += other.count
        self.log_likelihood += other.log_likelihood
        self.squares += other.squares
        self.squares_by_component += other.squares_by_component
        self.cross += other.cross
        return self


def initial_matrix(ubm: Gmm, settings: IvectorSettings) -> np.ndarray:
    shape = (*ubm.means.shape, settings.dimension)
    matrix = np.random.default_rng(settings.seed).standard_normal(shape, np.float32)
    return matrix * (_START_VARIANCE / settings.dimension) ** 0.5


def expect(ubm: Gmm, matrix: np.ndarray, stats: Iterable[np.ndarray]) -> IvectorStats:
    """The E step, on the statistics of utterances that have speech."""
    extractor = IvectorExtractor(ubm, matrix)
    rows, columns = np.triu_indices(extractor.rank)

    def of_batch(batch: list[np.ndarray]) -> IvectorStats:
        counts, centred, precisions, projected = extractor.posterior(np.array(batch))
        covariances = np.linalg.inv(precisions)
        means = (covariances @ projected[..., None])[..., 0]
        squares = covariances[:, rows, columns] + means[:, rows] * means[:, columns]
        diagonals = np.linalg.cholesky(precisions).diagonal(axis1=1, axis2=2)
        log_likelihood = float(0.5 * np.sum(means * projected) - np.log(diagonals).sum())
        return IvectorStats(
            len(batch), log_likelihood, squares.sum(axis=0), counts.T @ squares, centred.T @ means
        )

    totals = IvectorStats.zeros(matrix)
    for part in ordered_map(of_batch, in_batches(stats, BATCH)):
        totals += part
    return totals


def maximise(totals: IvectorStats) -> np.ndarray:
    """The M step: the next T."""
    components, rank = len(totals.squares_by_component), totals.cross.shape[1]
    cross, places = totals.cross.reshape(components, -1, rank), _triangle_places(rank)
    # Rescaling so that the i-vectors' covariance is the identity makes EM converge far sooner.
    whitening = np.linalg.cholesky(totals.squares[places] / totals.count)

    def of_component(component: int) -> np.ndarray:
        squares = totals.squares_by_component[component][places] + 1e-6 * np.eye(rank)
        return np.linalg.solve(squares, cross[component].T).T @ whitening

    return np.array(list(ordered_map(of_component, range(components), 8)), np.float32)


def fit_ivectors(
    ubm: Gmm, read: Callable[[], Iterable[np.ndarray]], settings: IvectorSettings
) -> np.ndarray:
    """Train T on statistics with speech, which each call of `read` streams anew."""
    matrix = initial_matrix(ubm, settings)
    for iteration in range(1, settings.num_iters + 1):
        totals = expect(ubm, matrix, read())
        mean = totals.log_likelihood / totals.count
        log.info("iteration %d: log-likelihood %.4f per utterance", iteration, mean)
        matrix = maximise(totals)
        del totals  # Before the next are summed
    return matrix
