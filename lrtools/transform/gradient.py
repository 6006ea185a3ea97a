"""The gradient of the SVM objective with respect to M.

It is eq 11 to 19 of Alberti and Bacchiani (2011), rearranged as a chain rule.
"""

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

        by_vector = pull.reshape(vector.shape) + np.float32(decay) * vector
        by_sums = by_vector * adapter.kl_scale / (counts + adapter.relevance)  # dJ/dF: C x D
        by_sums = by_sums.astype(np.float32)
        adapted_means = adapter.means + vector / np.maximum(adapter.kl_scale, 1e-30)
        by_counts = -np.einsum("cd,cd->c", by_sums, adapted_means)  # dJ/dN

        by_frame = np.empty((len(frames), 2 * dimension), np.float32)
        start = 0
        for chunk in chunks:
            rows = slice(start, start + len(chunk.powers))
            start = rows.stop
            kept = surviving(chunk, transform.threshold)
            posteriors = as_matrix(kept, len(chunk.powers), len(by_sums))
            gradient = self._by_frames(moved[rows], posteriors, by_sums, by_counts)
            by_frame[rows, :dimension] = gradient
            by_frame[rows, dimension:] = np.abs(gradient)  # As h >= 0, this sums to p + n.
        return stacked.T @ by_frame

    def _by_frames(
        self,
        frames: np.ndarray,
        posteriors: sparse.csr_array,
        by_sums: np.ndarray,
        by_counts: np.ndarray,
    ) -> np.ndarray:
        """dJ/dx. A frame acts on the statistics directly, and also through its posteriors."""
        components, values = posteriors.indices, posteriors.data  # One entry per kept posterior
        times = np.repeat(np.arange(len(frames)), np.diff(posteriors.indptr))
        by_posterior = np.einsum("nd,nd->n", by_sums.take(components, 0), frames.take(times, 0))
        by_posterior += by_counts.take(components)
        # Back through the softmax, to each component's log-likelihood
        by_posterior -= np.bincount(times, values * by_posterior, len(frames)).take(times)
        by_likelihood = sparse.csr_array(
            (values * by_posterior, components, posteriors.indptr), posteriors.shape
        )
        # A log-likelihood's gradient is μ/σ² − x/σ².
        towards_means, precisions = np.hsplit(by_likelihood @ self._precisions, 2)
        return posteriors @ by_sums + towards_means - frames * precisions


def typical_deviations(ubm: Gmm) -> np.ndarray:
    """σ of eq 18."""
    return np.sqrt(ubm.variances).mean(axis=0)


def descent_direction(gradient: np.ndarray, magnitude: np.ndarray, ubm: Gmm) -> np.ndarray:
    """The step of eq 10 and 18 at E = 1. An element with p + n = 0 does not move."""
    share = np.divide(gradient, magnitude, np.zeros_like(gradient), where=magnitude > 0)
    return -typical_deviations(ubm) * share
