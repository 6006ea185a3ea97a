"""The one posterior routine, and the statistics accumulated with it."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lrtools.vectors.gmm.model import Gmm, split_stats

if TYPE_CHECKING:
    from scipy.sparse import csc_array

BEAM = 9.0  # Nats below a frame's best component; what is dropped is about 1e-4 of the whole.
CHUNK_FRAMES = 4096  # Sums are float32 within a chunk and float64 across chunks.
_SCORES_IN_CACHE = 512 * 1024


def in_chunks(frames: np.ndarray) -> list[np.ndarray]:
    return [frames[start : start + CHUNK_FRAMES] for start in range(0, len(frames), CHUNK_FRAMES)]


def _at_least(scores: np.ndarray, row_floors: np.ndarray) -> np.ndarray:
    """The flat positions of the scores that reach their row's floor."""
    with np.errstate():  # It restores the buffer's size.
        np.setbufsize(256)  # With a buffer longer than a row, NumPy would copy the floors into it.
        return (scores >= row_floors[:, None]).ravel().nonzero()[0]


class Alignment(NamedTuple):
    powers: np.ndarray  # frames x [1, x, x²]
    posteriors: "csc_array"  # components x frames
    log_likelihoods: np.ndarray  # frames


class Aligner:
    """Shares frames out among the components of one GMM. Safe to use from several threads."""

    def __init__(self, gmm: Gmm, beam: float = BEAM) -> None:
        self.gmm, self.beam = gmm, beam
        # In float32, x² swamps the variance of features that lie far from zero; those are moved.
        centre = gmm.weights @ gmm.means
        far = centre**2 > 25 * (gmm.weights @ gmm.variances)
        self._shift = np.where(far, centre, 0).astype(np.float32)
        moved = Gmm(gmm.weights, gmm.means - self._shift, gmm.variances)
        columns = [
            moved.log_constants()[:, None],
            moved.means / gmm.variances,
            -0.5 / gmm.variances,
        ]
        self._projection = np.ascontiguousarray(np.hstack(columns).T, np.float32)

    def align(self, frames: np.ndarray) -> Alignment:
        """Posteriors of one chunk of frames."""
        from scipy.sparse import csc_array  # It takes 0.1 s, which commands with no GMM are spared.

        if self.gmm.whitening:
            frames = self.gmm.whitening(frames)
        num_frames, num_components = len(frames), self.gmm.num_components
        powers = np.empty((num_frames, len(self._projection)), np.float32)
        ones, first, second = split_stats(powers, self.gmm.dimension)
        ones[:] = 1
        np.subtract(frames, self._shift, out=first)
        np.square(first, out=second)

        block = max(64, _SCORES_IN_CACHE // num_components)
        buffer = np.empty((min(block, num_frames), num_components), np.float32)
        best = np.empty(num_frames, np.float32)
        positions, values = [], []
        for start in range(0, num_frames, block):
            some = powers[start : start + block]
            scores = np.matmul(some, self._projection, out=buffer[: len(some)])
            top = scores.max(axis=1, out=best[start : start + block])
            survivors = _at_least(scores, top - self.beam)
            values.append(scores.take(survivors, mode="wrap"))  # "wrap" skips a check of bounds.
            survivors += start * num_components
            positions.append(survivors)

        position, shares = np.concatenate(positions), np.concatenate(values)
        firsts = np.arange(0, (num_frames + 1) * num_components, num_components)
        bounds = position.searchsorted(firsts)
        counts = bounds[1:] - bounds[:-1]
        shares -= best.repeat(counts)
        totals = np.add.reduceat(np.exp(shares, out=shares), bounds[:-1])
        shares /= totals.repeat(counts)
        position -= firsts[:-1].repeat(counts)
        posteriors = csc_array((shares, position, bounds), shape=(num_components, num_frames))
        return Alignment(powers, posteriors, best + np.log(totals))

    def align_chunks(self, frames: np.ndarray) -> Iterator[Alignment]:
        return map(self.align, in_chunks(frames))

    def accumulate(self, frames: np.ndarray, second_order: bool = True) -> tuple[np.ndarray, float]:
        """Statistics, a row [N, F, S] a component, and the frames' total log-likelihood."""
        return self.sum_stats(self.align_chunks(frames), second_order)

    def sum_stats(
        self, chunks: Iterable[Alignment], second_order: bool
    ) -> tuple[np.ndarray, float]:
        width = 1 + self.gmm.dimension * (2 if second_order else 1)
        stats, log_likelihood = None, 0.0
        for powers, posteriors, log_likelihoods in chunks:
            part = posteriors @ powers[:, :width]
            stats = part if stats is None else np.add(stats, part, dtype=np.float64)
            log_likelihood += float(log_likelihoods.sum(dtype=np.float64))
        if stats is None:
            return np.zeros((self.gmm.num_components, width), np.float32), 0.0
        return self._move_back(stats) if self._shift.any() else stats, log_likelihood

    def _move_back(self, stats: np.ndarray) -> np.ndarray:
        stats = stats.astype(np.float64)
        counts, first, second = split_stats(stats, self.gmm.dimension)
        if second.size:
            second += (2 * first + counts * self._shift) * self._shift
        first += counts * self._shift
        return stats
