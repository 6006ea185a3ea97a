"""What a model file holds: subsystems, and one calibration that fuses their scores."""

import os
import shlex
import zipfile
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from lrtools.audio.find import AUDIO_SUFFIXES
from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath
from lrtools.formats.model_file import read_model, write_model
from lrtools.formats.record import Record
from lrtools.formats.shipped import find_model
from lrtools.scores.calibration.model import Calibration
from lrtools.settings.front_end import Detector
from lrtools.subsystem.frames import FrameSource
from lrtools.subsystem.open_set import OpenSet, fused_scores
from lrtools.subsystem.stand_ins import StandIns
from lrtools.subsystem.trained import Subsystem

KIND = "model"
OTHER = "other"  # The class of the languages that a model lacks


@dataclass(frozen=True)
class TrainingRecordings:
    """A digest of each, by which `evaluate` recognises them."""

    digests: np.ndarray
    method: Literal["spread", "middle"] = "spread"


@dataclass(frozen=True)
class ModelContents:
    subsystems: tuple[Subsystem, ...]
    calibration: Calibration
    sample_rate: int  # All audio is first brought to this rate.
    detector: Detector  # The one that finds speech, unless the user chooses another
    has_other: bool = False  # Whether the class OTHER stands for "none of these"
    window_seconds: float | None = None  # Longer speech is scored in windows of this length.
    expected: dict[str, Any] = field(default_factory=dict)  # The error that training foresaw
    recordings: TrainingRecordings | None = None
    language_names: dict[str, str] = field(default_factory=dict)  # To show to people, by label
    about: dict[str, Any] = field(default_factory=dict)  # Its maker's notes, which `info` prints
    stand_ins: StandIns | None = None  # What `adapt` tells a new language from
    open_set: OpenSet | None = None  # What gives OTHER a chance with no training data

    def __post_init__(self) -> None:
        classifiers = [one for subsystem in self.subsystems for one in subsystem.classifiers]
        if len(classifiers) != self.calibration.num_systems:
            raise ValueError("the calibration fuses another number of classifiers")
        if any(classifier.languages != self.calibration.languages for classifier in classifiers):
            raise ValueError("the classifiers and the calibration differ in their languages")

    @property
    def classes(self) -> tuple[str, ...]:
        """The columns of the log-likelihoods: the languages, and OTHER if the model has it."""
        trained = self.calibration.languages
        return (*trained, OTHER) if self.open_set and OTHER not in trained else trained

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(name for name in self.classes if not (self.has_other and name == OTHER))

    @property
    def reference_sources(self) -> list[FrameSource]:
        return [one.frames for one in self.open_set.references] if self.open_set else []

    def log_likelihoods(self, scores: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """Utterances x classes, from the scorer's raw scores and the seconds of speech."""
        of_classifiers, agreements = np.split(scores, [self.calibration.num_systems], axis=1)
        calibrated = self.calibration.log_likelihoods(of_classifiers, seconds)
        if not self.open_set:
            return calibrated
        is_language = np.array(self.calibration.languages) != OTHER
        fused = fused_scores(self.calibration, of_classifiers)[:, is_language]
        log_odds = self.open_set.log_odds_of_unknown(fused, agreements[..., is_language])
        other = np.logaddexp.reduce(calibrated[:, is_language], axis=1) + log_odds
        if is_language.all():
            result = np.column_stack([calibrated, other])
        else:  # Out-of-set training data feed the same class.
            result = np.where(is_language, calibrated, np.logaddexp(calibrated, other[:, None]))
        return np.where(seconds[:, None] > 0, result, 0)


def refuse_audio(path: AnyPath) -> None:
    """A newcomer with one file may not know that a model comes first."""
    if os.path.splitext(path)[1].lower() in AUDIO_SUFFIXES and not zipfile.is_zipfile(path):
        raise LrtoolsError(
            f"{path} is audio, where a model belongs; name a model first, such as the ready-made "
            f"one: lrtools identify world {shlex.quote(os.fspath(path))}"
        )


def read_contents(path: AnyPath) -> ModelContents:
    """A model file, or a ready-made model by its name."""
    refuse_audio(path)
    return read_model(find_model(path), KIND, ModelContents).model


def write_contents(path: AnyPath, model: ModelContents, record: Record) -> None:
    write_model(path, KIND, model, record)
