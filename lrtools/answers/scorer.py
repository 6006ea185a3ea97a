"""A model made ready to run: from samples to calibrated log-likelihoods."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lrtools.answers.listening import WHOLE_SECONDS, Heard, listen
from lrtools.answers.model import ModelContents
from lrtools.frames.front_end import Signal
from lrtools.runtime.threads import ordered_map
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.front_end import Detector
from lrtools.subsystem.batches import in_signal_batches
from lrtools.subsystem.frames import FrameMaker, Placement

_LONGEST_WINDOW_SECONDS = 300.0  # For a model with no window of its own; it bounds the memory.


class WindowScores(NamedTuple):
    scores: np.ndarray  # windows x (classifiers, then the open set's references) x trained classes
    has_speech: np.ndarray  # A window, analysed alone, may turn out to have none.


class Evidence(NamedTuple):
    """What a model makes of one utterance."""

    log_likelihoods: np.ndarray  # One per class; zeros for no speech
    speech_seconds: float


@dataclass(frozen=True)
class Waiting:
    """A short utterance, which is scored together with others."""

    signal: Signal
    speech_seconds: float


class Scorer:
    """Safe to use from several threads."""

    def __init__(
        self, model: ModelContents, placement: Placement, detector: Detector | None = None
    ) -> None:
        self.model = model
        self.detector = detector or model.detector
        sources = [one.frames for one in model.subsystems] + model.reference_sources
        self._frames = FrameMaker(sources, placement)
        self.gains_from_batches = self._frames.gains_from_batches

    def _score_batch(self, signals: list[Signal]) -> WindowScores:
        model, frames = self.model, self._frames(signals)
        has_speech = np.all([[len(one) > 0 for one in own] for own in frames.values()], axis=0)
        num_rows = model.calibration.num_systems + len(model.reference_sources)
        scores = np.zeros((len(signals), num_rows, len(model.calibration.languages)))
        if len(rows := np.flatnonzero(has_speech)):
            spoken = {settings: [own[row] for row in rows] for settings, own in frames.items()}
            columns = [one.scores(spoken[one.frames.settings]) for one in model.subsystems]
            if model.open_set:
                heard = [spoken[source.settings] for source in model.reference_sources]
                columns.append(model.open_set.agreements(heard))
            scores[rows] = np.concatenate(columns, axis=1)
        return WindowScores(scores, has_speech)

    def score_windows(self, signals: Iterable[Signal]) -> WindowScores:
        batches = list(ordered_map(self._score_batch, in_signal_batches(signals)))
        return WindowScores(
            np.concatenate([batch.scores for batch in batches]),
            np.concatenate([batch.has_speech for batch in batches]),
        )

    def fuse(self, windows: WindowScores, weights: np.ndarray, seconds: float) -> Evidence:
        """The mean of the windows' scores, calibrated for the seconds of speech in all of them."""
        weights = weights * windows.has_speech
        if not weights.any():
            return self._no_speech()
        mean = np.average(windows.scores, axis=0, weights=weights)
        calibrated = self.model.log_likelihoods(mean[None], np.array([seconds]))
        return Evidence(calibrated[0], seconds)

    def _no_speech(self) -> Evidence:
        return Evidence(np.zeros(len(self.model.classes)), 0.0)

    def _split(self, heard: Heard) -> list[np.ndarray]:
        """The speech frames of each window."""
        window_seconds = self.model.window_seconds or _LONGEST_WINDOW_SECONDS
        count = round(len(heard.kept) / FRAMES_PER_SECOND / window_seconds)
        return np.array_split(heard.kept, max(1, count))

    def prepare(
        self, blocks: Iterable[np.ndarray], max_speech: float | None = None
    ) -> Evidence | Waiting:
        """Read an utterance. A long one is scored at once, so that it need not wait in memory."""
        whole_seconds = WHOLE_SECONDS if self.model.window_seconds else _LONGEST_WINDOW_SECONDS
        with listen(blocks, self.model.sample_rate, self.detector, max_speech) as heard:
            seconds = len(heard.kept) / FRAMES_PER_SECOND
            if not seconds:
                return self._no_speech()
            windows = self._split(heard)
            if len(windows) == 1:
                return Waiting(heard.signal(heard.kept, whole_seconds), seconds)
            scores = self.score_windows(map(heard.signal, windows))
        return self.fuse(scores, np.ones(len(windows)), seconds)

    def finish(self, prepared: Sequence[Evidence | Waiting]) -> list[Evidence]:
        """Score the utterances that wait, in batches."""
        signals = [one.signal for one in prepared if isinstance(one, Waiting)]
        rows = zip(*self.score_windows(signals), strict=True) if signals else iter(())
        results = []
        for one in prepared:
            if isinstance(one, Waiting):
                scores, has_speech = next(rows)
                window = WindowScores(scores[None], np.array([has_speech]))
                results.append(self.fuse(window, np.ones(1), one.speech_seconds))
            else:
                results.append(one)
        return results

    def evidence(self, blocks: Iterable[np.ndarray], max_speech: float | None = None) -> Evidence:
        return self.finish([self.prepare(blocks, max_speech)])[0]
