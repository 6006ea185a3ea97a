"""What a model file holds: subsystems, and one calibration that fuses their scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.frames.front_end import FrontEnd, Signal
from lrtools.scores.calibration.duration import DurationFusion
from lrtools.scores.linear import LinearClassifier
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.pooling import SupervectorSettings
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.posteriors import Aligner
from lrtools.vectors.ivector import IvectorExtractor
from lrtools.vectors.supervector import MapAdapter

KIND = "model"
OTHER = "other"  # The class that out-of-set training data make

Extractor = Callable[[Sequence[Signal]], np.ndarray]


@dataclass(frozen=True)
class GmmVectors:
    """Features to supervectors, or to i-vectors if `total_variability` is there."""

    front_end: FrontEnd
    ubm: Gmm
    supervector: SupervectorSettings
    phi: np.ndarray | None = None
    total_variability: np.ndarray | None = None

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.ubm)

    @cached_property
    def _from_stats(self) -> Callable[[Any], np.ndarray]:
        if self.total_variability is not None:
            return IvectorExtractor(self.ubm, self.total_variability)
        adapter = MapAdapter(self.ubm, self.supervector, self.phi)
        return lambda batch: np.array([adapter(stats) for stats in batch])

    def of_features(self, utterances: Sequence[np.ndarray]) -> np.ndarray:
        second_order = self.supervector.needs_second_order
        return self._from_stats([self.aligner.accumulate(x, second_order)[0] for x in utterances])

    def __call__(self, signals: Sequence[Signal]) -> np.ndarray:
        return self.of_features([signal.features(self.front_end) for signal in signals])


@dataclass(frozen=True)
class Subsystem:
    name: str
    classifiers: tuple[LinearClassifier, ...]
    gmm: GmmVectors | None = None
    encoder: EncoderSettings | None = None

    def extractor(self, detector: FrontEnd, device: str) -> Extractor:
        if self.encoder:
            return encoder_extractor(self.encoder, detector, device)
        if self.gmm:
            return self.gmm
        raise LrtoolsError(f"the model's subsystem {self.name} is empty; train it again")


@dataclass(frozen=True)
class ModelContents:
    languages: tuple[str, ...]
    has_other: bool  # If so, scores have one more column, the last.
    detector: FrontEnd  # Its sample rate is the model's, to which all audio is first brought.
    window_seconds: float  # Longer speech is scored in windows of about this length.
    subsystems: tuple[Subsystem, ...]
    calibration: DurationFusion
    expected: dict[str, Any]  # The error that training foresaw
    fingerprints: np.ndarray  # Of the training recordings

    def __post_init__(self) -> None:
        classifiers = [c for subsystem in self.subsystems for c in subsystem.classifiers]
        columns = {len(c.languages) for c in classifiers} | {self.calibration.offsets.shape[1]}
        if columns != {len(self.classes)} or self.calibration.scales.shape[1] != len(classifiers):
            raise ValueError("the classifiers and the calibration do not fit the languages")

    @property
    def classes(self) -> tuple[str, ...]:
        return (*self.languages, OTHER) if self.has_other else self.languages

    @property
    def sample_rate(self) -> int:
        return self.detector.settings.sample_rate


def encoder_extractor(settings: EncoderSettings, detector: FrontEnd, device: str) -> Extractor:
    from lrtools.subsystem.encoder_frames import EncoderFrames, spoken_samples

    encoder = EncoderFrames([settings], device)

    def extract(signals: Sequence[Signal]) -> np.ndarray:
        return encoder.vectors([spoken_samples(signal) for signal in signals])[0]

    return extract
