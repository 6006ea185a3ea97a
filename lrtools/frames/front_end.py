"""The whole front end: samples in, normalised speech frames out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import soxr

from lrtools.frames import pitch
from lrtools.frames.cepstra import (
    MelStream,
    cepstra,
    cosine_basis,
    frame_sizes,
    mel_filterbank,
    rasta,
    telephone_band,
)
from lrtools.frames.deltas import shifted_deltas, trajectories
from lrtools.frames.vad.detection import find_speech, run_network, widen_into_pauses
from lrtools.frames.vad.energy import speech_spans
from lrtools.frames.vad.network import band_filterbank
from lrtools.settings.front_end import Detector, FrontEndSettings

MIN_DEVIATION = 1e-3  # Keeps the rounding noise of a constant column from being blown up


def join_blocks(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.float32), *blocks])


def normalise(frames: np.ndarray) -> np.ndarray:
    """Give each column zero mean and unit variance, in place."""
    frames -= np.full(len(frames), 1 / len(frames), np.float32) @ frames
    deviations = np.sqrt(np.einsum("td,td->d", frames, frames) / len(frames))
    frames *= 1 / np.maximum(deviations, MIN_DEVIATION)
    return frames


def analysis_key(settings: FrontEndSettings) -> tuple[float, ...]:
    """Settings that agree on this give the same mel energies."""
    bands = settings.num_mel_bins, settings.low_freq, settings.top_freq
    return settings.sample_rate, settings.frame_length, *bands


def is_telephone_band(settings: FrontEndSettings) -> bool:
    return analysis_key(settings) == analysis_key(telephone_band(settings.sample_rate))


@dataclass(frozen=True)
class Analysis:
    energies: np.ndarray  # frames x mel bands
    kept: np.ndarray  # The numbers of the speech frames
    passed: np.ndarray | None = None  # Whether the network took each frame for speech, if it ran


@dataclass(frozen=True)
class FrontEnd:
    settings: FrontEndSettings
    filterbank: np.ndarray  # FFT bins x mel bands

    def __post_init__(self) -> None:
        *_, fft_size = frame_sizes(self.settings)
        if self.filterbank.shape != (fft_size // 2 + 1, self.settings.num_mel_bins):
            raise ValueError("the filterbank does not fit the settings")

    @classmethod
    def build(cls, settings: FrontEndSettings) -> "FrontEnd":
        if is_telephone_band(settings):
            return cls(settings, band_filterbank(settings.sample_rate))
        return cls(settings, mel_filterbank(settings))

    def energies(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Frames x mel bands."""
        stream = MelStream(self.settings, self.filterbank)
        parts = [part for block in blocks for part in stream.feed(block)]
        return np.concatenate([self.filterbank[:0], *parts])

    def analyse(self, energies: np.ndarray, passed: np.ndarray | None) -> Analysis:
        """`passed` tells for each frame whether the network took it for speech."""
        if not self.settings.vad:
            return Analysis(energies, np.arange(len(energies)))
        return Analysis(energies, find_speech(energies, passed), passed)

    def frames(self, analysis: Analysis, prosody: np.ndarray | None = None) -> np.ndarray:
        """Features of the kept frames. Deltas are taken first, so that none spans a gap."""
        settings, kept = self.settings, analysis.kept
        if not len(kept):
            return np.zeros((0, 0), np.float32)
        statics = cepstra(analysis.energies, settings.shape[0])
        if settings.rasta:
            statics = rasta(statics, statics.take(kept, axis=0).mean(axis=0))
        if prosody is not None:
            statics = np.hstack([statics, prosody])
        if settings.dct:
            features = trajectories(statics, cosine_basis(*settings.shape[1:]), kept)
        else:
            _, spread, step, num_blocks = settings.shape
            features = shifted_deltas(statics, spread, step, num_blocks, kept)
        return normalise(features) if settings.cmvn else features

    def __call__(self, blocks: Iterable[np.ndarray], detector: Detector) -> np.ndarray:
        """Features of a recording. Its samples are kept only if a second analysis needs them."""
        settings, rate = self.settings, self.settings.sample_rate
        needs_network = settings.vad and detector == "trained"
        needs_other_bands = needs_network and not is_telephone_band(settings)
        if settings.pitch or settings.speed_spread or needs_other_bands:
            return Signal.of(blocks, rate, detector).features(self)
        energies = self.energies(blocks)
        passed = run_network(energies, rate) if needs_network else None
        return self.frames(self.analyse(energies, passed))


@dataclass
class Signal:
    """Mono samples in memory. What several front ends need of them is computed once."""

    samples: np.ndarray
    rate: int
    detector: Detector
    passed: np.ndarray | None = None  # The network's verdict on each frame, once it is known
    _energies: dict[tuple[float, ...], np.ndarray] = field(default_factory=dict)
    _analyses: dict[tuple[float, ...], Analysis] = field(default_factory=dict)
    _prosody: dict[int, np.ndarray] = field(default_factory=dict)
    _at_speed: dict[float, "Signal"] = field(default_factory=dict)

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], rate: int, detector: Detector) -> "Signal":
        return cls(join_blocks(blocks), rate, detector)

    @classmethod
    def analysed(cls, samples: np.ndarray, rate: int, analysis: Analysis) -> "Signal":
        """A signal whose speech has already been found, in its telephone band."""
        signal = cls(
            samples, rate, "energy" if analysis.passed is None else "trained", analysis.passed
        )
        signal._analyses[analysis_key(telephone_band(rate))] = analysis
        return signal

    @cached_property
    def _band(self) -> FrontEnd:
        return FrontEnd.build(telephone_band(self.rate))

    @property
    def speech(self) -> np.ndarray:
        """The numbers of the 10 ms frames that hold speech."""
        return self.analysis(self._band).kept

    def spans(self, margin: int) -> np.ndarray:
        """Rows of (start, stop) frames: the speech, widened into pauses but not into music."""
        analysis = self.analysis(self._band)
        if analysis.passed is None:
            return speech_spans(analysis.kept, margin)
        widened = widen_into_pauses(analysis.kept, margin, analysis.energies, analysis.passed)
        return speech_spans(widened, 0)

    def at(self, rate: int) -> np.ndarray:
        return self.samples if rate == self.rate else soxr.resample(self.samples, self.rate, rate)

    def analysis(self, front_end: FrontEnd) -> Analysis:
        if not front_end.settings.vad:
            return front_end.analyse(self._mel_energies(front_end), None)
        key = analysis_key(front_end.settings)
        if key not in self._analyses:
            energies = self._mel_energies(front_end)
            self._analyses[key] = front_end.analyse(energies, self._verdicts(len(energies)))
        return self._analyses[key]

    def features(self, front_end: FrontEnd) -> np.ndarray:
        frames, spread = self._own_features(front_end), front_end.settings.speed_spread
        if not spread or not len(frames):
            return frames
        # Other speeds stand for other vocal tracts, so the pooled frames depend less on the voice.
        others = [self._played_at(speed) for speed in (1 - spread, 1 + spread)]
        more = [other._own_features(front_end) for other in others]
        return np.concatenate([frames, *filter(len, more)])

    def _mel_energies(self, front_end: FrontEnd) -> np.ndarray:
        key = analysis_key(front_end.settings)
        if key not in self._energies:
            self._energies[key] = front_end.energies([self.at(front_end.settings.sample_rate)])
        return self._energies[key]

    def _verdicts(self, num_frames: int) -> np.ndarray | None:
        """`passed`, stretched to the frames of an analysis at another rate or speed."""
        if self.detector == "energy":
            return None
        if self.passed is None:
            self.passed = run_network(self._mel_energies(self._band), self.rate)
        if not len(self.passed):
            return np.zeros(num_frames, bool)
        return self.passed[np.arange(num_frames) * len(self.passed) // max(num_frames, 1)]

    def _played_at(self, speed: float) -> "Signal":
        if speed not in self._at_speed:
            changed = soxr.resample(self.samples, self.rate * speed, self.rate)
            self._at_speed[speed] = Signal(changed, self.rate, self.detector, self.passed)
        return self._at_speed[speed]

    def _own_features(self, front_end: FrontEnd) -> np.ndarray:
        analysis = self.analysis(front_end)
        if not front_end.settings.pitch or not len(analysis.kept):
            return front_end.frames(analysis)
        num_frames = len(analysis.energies)
        if num_frames not in self._prosody:
            self._prosody[num_frames] = pitch.track_pitch(self.at(pitch.RATE), num_frames)
        return front_end.frames(analysis, self._prosody[num_frames])
