"""i-vectors: an utterance's means as m + T·w, with a standard normal w of few dimensions."""

import logging
from collections.abc import Callable, Iterable, Iterator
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


class IvectorExtractor:
    """`matrix` is T in the UBM's deviations: C x D x R."""

    def __init__(self, ubm: Gmm, matrix: np.ndarray) -> None:
        self.matrix, self.rank = matrix, matrix.shape[2]
        self._means, self._scale = np.float32(ubm.means), np.float32(ubm.variances**-0.5)
        # Symmetric R x R matrices are summed as their upper triangles, which halves the work.
        self.upper = np.triu_indices(self.rank)
        self._place = np.zeros((self.rank, self.rank), np.intp)
        self._place[self.upper] = self._place.T[self.upper] = np.arange(len(self.upper[0]))
        self._products = np.array([(block.T @ block)[self.upper] for block in matrix])

    def unpack(self, triangles: np.ndarray) -> np.ndarray:
        return triangles.take(self._place, axis=-1)

    def posterior(self, stats: np.ndarray) -> _Posterior:
        counts, first, _ = split_stats(np.asarray(stats, np.float32), self.matrix.shape[1])
        centred = ((first - counts * self._means) * self._scale).reshape(len(stats), -1)
        counts = np.ascontiguousarray(counts[..., 0])
        precisions = self.unpack(counts @ self._products) + np.eye(self.rank, dtype=np.float32)
        return _Posterior(counts, centred, precisions, centred @ self.matrix.reshape(-1, self.rank))

    def __call__(self, stats: np.ndarray) -> np.ndarray:
        """For utterances x C x [N, F], the posterior means at unit length."""
        posterior = self.posterior(stats)
        means = np.linalg.solve(posterior.precisions, posterior.projected[..., None])[..., 0]
        return means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-30)


def _iterate(
    extractor: IvectorExtractor, batches: Iterator[list[np.ndarray]]
) -> tuple[np.ndarray, float]:
    """The next T, and the mean log-likelihood of this one, up to a constant."""

    def expect(batch: list[np.ndarray]) -> list[np.ndarray]:
        counts, centred, precisions, projected = extractor.posterior(np.array(batch))
        covariances = np.linalg.inv(precisions)
        means = (covariances @ projected[..., None])[..., 0]
        rows, columns = extractor.upper
        squares = covariances[:, rows, columns] + means[:, rows] * means[:, columns]
        log_determinant = 2 * np.log(np.linalg.cholesky(precisions).diagonal(0, 1, 2)).sum()
        likelihood = 0.5 * (np.sum(means * projected) - log_determinant)
        return [
            counts.T @ squares,
            centred.T @ means,
            squares.sum(axis=0),
            np.array([likelihood, len(batch)]),
        ]

    totals: list[np.ndarray] = []
    for parts in ordered_map(expect, batches):
        totals = totals or [np.zeros(part.shape) for part in parts]
        for total, part in zip(totals, parts, strict=True):
            total += part
    by_component, cross, overall, (likelihood, count) = totals

    # Rescaling so that the i-vectors' covariance is the identity makes EM converge far sooner.
    whitening = np.linalg.cholesky(extractor.unpack(overall / count))

    def maximise(pair: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        squares = extractor.unpack(pair[0]) + 1e-6 * np.eye(extractor.rank)
        return np.linalg.solve(squares, pair[1].T).T @ whitening

    pairs = zip(by_component, cross.reshape(extractor.matrix.shape), strict=True)
    blocks = ordered_map(maximise, pairs, 8)
    return np.array(list(blocks), np.float32), likelihood / count


def fit_ivectors(
    ubm: Gmm, read: Callable[[], Iterable[np.ndarray]], settings: IvectorSettings
) -> np.ndarray:
    """Train T on statistics with speech, which each call of `read` streams anew."""
    shape = (*ubm.means.shape, settings.dimension)
    matrix = np.random.default_rng(settings.seed).standard_normal(shape, np.float32)
    matrix *= (_START_VARIANCE / settings.dimension) ** 0.5
    for iteration in range(1, settings.num_iters + 1):
        matrix, likelihood = _iterate(IvectorExtractor(ubm, matrix), in_batches(read(), BATCH))
        log.info("iteration %d: log-likelihood %.4f an utterance", iteration, likelihood)
    return matrix
