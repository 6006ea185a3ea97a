"""The gradient of the SVM objective with respect to M (paper B eq 11 to 19, rearranged)."""

import numpy as np
from scipy import sparse

from lrtools.transform.model import FeatureTransform, as_matrix, surviving
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.posteriors import Aligner
from lrtools.vectors.supervector import MapAdapter


class Differentiator:
    """Carries a gradient back from an utterance's KL supervector to the transform."""

    def __init__(self, aligner: Aligner, adapter: MapAdapter) -> None:
        self.aligner, self.adapter = aligner, adapter
        self._precisions = np.hstack([adapter.means / adapter.variances, 1 / adapter.variances])

    def __call__(
        self,
        transform: FeatureTransform,
        frames: np.ndarray,
        triples: np.ndarray,
        pull: np.ndarray,
        decay: float = 0.0,
    ) -> np.ndarray:
        """For dJ/dφ = pull + decay·φ, the utterance's [p − n, p + n] of eq 19, side by side."""
        adapter, dimension = self.adapter, frames.shape[1]
        stacked = transform.stacked(triples, len(frames))
        moved = frames + stacked @ transform.shifts
        chunks = list(self.aligner.align_chunks(moved))
        stats, _ = self.aligner.sum_stats(chunks, second_order=False)
        counts = stats[:, :1].astype(np.float32)
        vector = adapter(stats).reshape(adapter.means.shape)

        slope = pull.reshape(vector.shape) + np.float32(decay) * vector
        slope *= adapter.kl_scale / (counts + adapter.relevance)  # a_c
        adapted_means = adapter.means + vector / np.maximum(adapter.kl_scale, 1e-30)
        at_means = np.einsum("cd,cd->c", slope, adapted_means)
        by_frame, start = np.empty((len(frames), 2 * dimension), np.float32), 0
        for chunk in chunks:
            rows = slice(start, start := start + len(chunk.powers))
            x = moved[rows]
            gamma = as_matrix(surviving(chunk, transform.threshold), len(x), len(slope))
            frame = np.repeat(np.arange(len(x)), np.diff(gamma.indptr))
            reach = np.einsum("nd,nd->n", slope.take(gamma.indices, 0), x.take(frame, 0))
            reach -= at_means.take(gamma.indices)  # s_tc
            reach -= np.bincount(frame, gamma.data * reach, len(x)).take(frame)
            k = sparse.csr_array((gamma.data * reach, gamma.indices, gamma.indptr), gamma.shape)
            through_posteriors = k @ self._precisions
            gradient = gamma @ slope + through_posteriors[:, :dimension]
            gradient -= x * through_posteriors[:, dimension:]
            by_frame[rows, :dimension] = gradient
            by_frame[rows, dimension:] = np.abs(gradient)  # As h >= 0, this sums to p + n.
        return stacked.T @ by_frame


def typical_deviations(ubm: Gmm) -> np.ndarray:
    """σ of eq 18."""
    return np.sqrt(ubm.variances).mean(axis=0)


def descent_direction(gradient: np.ndarray, magnitude: np.ndarray, ubm: Gmm) -> np.ndarray:
    """The step of eq 10 and 18 at E = 1. An element with p + n = 0 does not move."""
    share = np.divide(gradient, magnitude, np.zeros_like(gradient), where=magnitude > 0)
    return -typical_deviations(ubm) * share
