"""The transform, and the posteriors h that drive it (Alberti and Bacchiani (2011), eq 7)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lrtools.scores.linear import LinearClassifier
from lrtools.settings.pooling import SupervectorSettings
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.posteriors import Aligner, Alignment
from lrtools.vectors.supervector import MapAdapter


def surviving(alignment: Alignment, threshold: float) -> np.ndarray:
    """The posteriors at or above the threshold, as rows of (frame, component, posterior)."""
    posteriors = alignment.posteriors
    frames = np.repeat(np.arange(posteriors.shape[1]), np.diff(posteriors.indptr))
    kept = np.flatnonzero(posteriors.data >= threshold)
    columns = frames[kept], posteriors.indices[kept], posteriors.data[kept]
    return np.stack(columns, axis=1, dtype=np.float32)


def activations(frames: np.ndarray, aligner: Aligner, threshold: float) -> np.ndarray:
    """h for a whole utterance, as `surviving` gives it. It depends on no transform."""
    parts, start = [np.zeros((0, 3), np.float32)], 0
    for alignment in aligner.align_chunks(frames):
        parts.append(surviving(alignment, threshold))
        parts[-1][:, 0] += start
        start += len(alignment.powers)
    return np.concatenate(parts)


def as_matrix(triples: np.ndarray, num_frames: int, num_components: int) -> sparse.csr_array:
    """Frames x components."""
    frames, components, values = np.ascontiguousarray(triples.reshape(-1, 3).T)
    bounds = np.searchsorted(frames, np.arange(num_frames + 1, dtype=np.float32)).astype(np.int32)
    return sparse.csr_array(
        (values, components.astype(np.int32), bounds), (num_frames, num_components)
    )


@dataclass(frozen=True)
class FeatureTransform:
    shifts: np.ndarray  # Mᵀ: (2·context + 1)·C x D
    context: int  # Frames on each side whose posteriors are stacked
    threshold: float

    def stacked(self, triples: np.ndarray, num_frames: int) -> sparse.csr_array:
        """h with its neighbours: frames x rows of `shifts`."""
        own = as_matrix(triples, num_frames, len(self.shifts) // (2 * self.context + 1))
        if not self.context:
            return own
        times, lags = np.arange(num_frames), range(-self.context, self.context + 1)
        return sparse.hstack([own[np.clip(times + lag, 0, num_frames - 1)] for lag in lags], "csr")

    def apply(self, frames: np.ndarray, triples: np.ndarray) -> np.ndarray:
        if not len(frames):
            return frames
        return frames + self.stacked(triples, len(frames)) @ self.shifts


@dataclass(frozen=True)
class TransformedSystem:
    """A transform and an SVM per language. Row l of `classifier` goes with `transforms[l]`."""

    supervector: SupervectorSettings
    transforms: tuple[FeatureTransform, ...]
    classifier: LinearClassifier

    def __post_init__(self) -> None:
        if len(self.transforms) != len(self.classifier.languages):
            raise ValueError("the languages and transforms differ in number")


class TransformedScorer:
    """Scores features with a transformed system and the UBM that it was trained with."""

    def __init__(self, ubm: Gmm, system: TransformedSystem) -> None:
        self.system = system
        self.aligner = Aligner(ubm)
        self.adapter = MapAdapter(ubm, system.supervector)

    def __call__(self, features: Sequence[np.ndarray]) -> np.ndarray:
        """Utterances x languages. An utterance with no frames scores zero."""
        transforms, classifier = self.system.transforms, self.system.classifier
        scores = np.zeros((len(features), len(transforms)))
        for row, frames in enumerate(features):
            if not len(frames):
                continue
            triples = activations(frames, self.aligner, transforms[0].threshold)
            for language, transform in enumerate(transforms):
                moved = transform.apply(frames, triples)
                stats, _ = self.aligner.accumulate(moved, second_order=False)
                projection = self.adapter(stats) @ classifier.weights[language]
                scores[row, language] = projection + classifier.biases[language]
        return scores
