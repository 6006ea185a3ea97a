"""MAP adaptation, and the supervectors of the two papers' kernels."""

from typing import assert_never

import numpy as np

from lrtools.settings.pooling import SupervectorSettings
from lrtools.vectors.gmm.model import Gmm, split_stats

VARIANCE_FLOOR = 0.01  # Of the UBM's variance


class MapAdapter:
    """Turns an utterance's statistics into its supervector, component by component."""

    def __init__(
        self, ubm: Gmm, settings: SupervectorSettings, phi: np.ndarray | None = None
    ) -> None:
        self.settings = settings
        self.means, self.variances = ubm.means.astype(np.float32), ubm.variances.astype(np.float32)
        self.root_weights = np.sqrt(ubm.weights[:, None]).astype(np.float32)
        self.kl_scale = self.root_weights / np.sqrt(self.variances)
        self.relevance = np.float32(settings.relevance if phi is None else ubm.variances / phi**2)

    def __call__(self, stats: np.ndarray) -> np.ndarray:
        settings = self.settings
        counts, first, second = split_stats(np.asarray(stats, np.float32), self.means.shape[1])
        relevance = self.relevance
        if settings.reference_frames:
            relevance = relevance * (max(float(counts.sum()), 1) / settings.reference_frames)
        gain = 1 / (counts + relevance)
        centred = first - counts * self.means
        shift = centred * gain  # M̂ − m, You et al. eq 16
        if not settings.needs_second_order:
            return (shift * self.kl_scale).ravel()

        # Σ̂ as a step from Σ, which is exactly zero for a component that saw no frame
        excess = second - self.means * (first + centred) - counts * self.variances
        variances = self.variances + excess * gain - shift * shift
        np.maximum(variances, VARIANCE_FLOOR * self.variances, out=variances)
        match settings.kernel:
            case "kl":
                vector = shift * self.kl_scale  # Alberti and Bacchiani eq 3
            case "gumi":
                vector = shift / np.sqrt(0.5 * (variances + self.variances))  # You et al. eq 23
            case unknown:
                assert_never(unknown)
        if settings.variance_weight:
            scale = self.root_weights if settings.kernel == "kl" else 1
            weight = settings.variance_weight * scale
            vector = np.hstack([vector, weight * np.log(variances / self.variances)])
        return vector.ravel()
