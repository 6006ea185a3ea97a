"""The second part of a subsystem: from the frames of each utterance to one vector.

A pooling is called with utterances that have speech, and returns a matrix with a row for each.
"""

from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np

from lrtools.settings.pooling import MomentSettings, SupervectorSettings
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.posteriors import Aligner
from lrtools.vectors.ivector import IvectorExtractor
from lrtools.vectors.moments import moments
from lrtools.vectors.supervector import MapAdapter


class _Pooling(msgspec.Struct, frozen=True, dict=True, tag_field="kind"):
    """`dict=True` makes room for the cached properties, which are not stored in a file."""


class MomentPooling(_Pooling, frozen=True, tag="moments"):
    settings: MomentSettings

    def __call__(self, utterances: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([moments(frames, self.settings.deviation) for frames in utterances])


class SupervectorPooling(_Pooling, frozen=True, tag="supervector"):
    ubm: Gmm
    settings: SupervectorSettings
    phi: np.ndarray | None = None

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(self.ubm)

    @cached_property
    def _adapter(self) -> MapAdapter:
        return MapAdapter(self.ubm, self.settings, self.phi)

    def __call__(self, utterances: Sequence[np.ndarray]) -> np.ndarray:
        second_order = self.settings.needs_second_order
        statistics = (self._aligner.accumulate(frames, second_order)[0] for frames in utterances)
        return np.array([self._adapter(one) for one in statistics])


class IvectorPooling(_Pooling, frozen=True, tag="ivector"):
    ubm: Gmm
    total_variability: np.ndarray

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(self.ubm)

    @cached_property
    def _extractor(self) -> IvectorExtractor:
        return IvectorExtractor(self.ubm, self.total_variability)

    def __call__(self, utterances: Sequence[np.ndarray]) -> np.ndarray:
        statistics = [self._aligner.accumulate(frames, False)[0] for frames in utterances]
        return self._extractor(np.array(statistics))


Pooling = MomentPooling | SupervectorPooling | IvectorPooling
