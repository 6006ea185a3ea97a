"""A trained subsystem, as a model file holds it.

Its `scores` take the frames of utterances that have speech, and give utterances x classifiers x
languages.
"""

from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np

from lrtools.scores.linear import LinearClassifier
from lrtools.subsystem.frames import FrameSource
from lrtools.subsystem.pooling import Pooling
from lrtools.transform.model import TransformedScorer, TransformedSystem
from lrtools.vectors.gmm.model import Gmm


class PooledSubsystem(msgspec.Struct, frozen=True, tag="pooled", tag_field="kind"):
    name: str
    frames: FrameSource
    pooling: Pooling
    classifiers: tuple[LinearClassifier, ...]

    def scores(self, utterances: Sequence[np.ndarray]) -> np.ndarray:
        vectors = self.pooling(utterances)
        return np.stack([classifier.score(vectors) for classifier in self.classifiers], axis=1)


class TransformedSubsystem(
    msgspec.Struct, frozen=True, dict=True, tag="transformed", tag_field="kind"
):
    """Alberti and Bacchiani's system, in which each language has its own supervector."""

    name: str
    frames: FrameSource
    ubm: Gmm
    system: TransformedSystem

    @property
    def classifiers(self) -> tuple[LinearClassifier, ...]:
        return (self.system.classifier,)

    @cached_property
    def _scorer(self) -> TransformedScorer:
        return TransformedScorer(self.ubm, self.system)

    def scores(self, utterances: Sequence[np.ndarray]) -> np.ndarray:
        return self._scorer(utterances)[:, None]


Subsystem = PooledSubsystem | TransformedSubsystem
