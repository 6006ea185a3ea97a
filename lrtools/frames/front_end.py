"""The whole front end: samples in, normalised speech frames out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import soxr

from lrtools.frames import pitch
from lrtools.frames.cepstra import (
    cepstra,
    cosine_basis,
    frame_sizes,
    mel_energies,
    mel_filterbank,
    rasta,
)
from lrtools.frames.deltas import shifted_deltas, trajectories
from lrtools.frames.vad.energy import speech_frames
from lrtools.settings.front_end import FrontEndSettings

MIN_DEVIATION = 1e-3  # Keeps the rounding noise of a constant column from being blown up
_SPEECH_BAND_TOP = 3800


def normalise(frames: np.ndarray) -> np.ndarray:
    """Give each column zero mean and unit variance, in place."""
    frames -= np.full(len(frames), 1 / len(frames), np.float32) @ frames
    deviations = np.sqrt(np.einsum("td,td->d", frames, frames) / len(frames))
    frames *= 1 / np.maximum(deviations, MIN_DEVIATION)
    return frames


@dataclass(frozen=True)
class Analysis:
    energies: np.ndarray  # frames x mel bands
    kept: np.ndarray  # The numbers of the speech frames


@dataclass(frozen=True)
class FrontEnd:
    settings: FrontEndSettings
    filterbank: np.ndarray  # Stored with a model, which then need not import what computes it

    def __post_init__(self) -> None:
        *_, fft_size = frame_sizes(self.settings)
        if self.filterbank.shape != (fft_size // 2 + 1, self.settings.num_mel_bins):
            raise ValueError("the filterbank does not fit the settings")

    @classmethod
    def build(cls, settings: FrontEndSettings) -> "FrontEnd":
        return cls(settings, mel_filterbank(settings))

    @classmethod
    def detector(cls, rate: int) -> "FrontEnd":
        """One that finds speech in the telephone band of audio at any rate."""
        top = min(_SPEECH_BAND_TOP, rate / 2)
        return cls.build(FrontEndSettings(sample_rate=rate, high_freq=top))

    @property
    def analysis_key(self) -> tuple[float, ...]:
        """Front ends that agree on this can share an `Analysis`."""
        s = self.settings
        return s.sample_rate, s.frame_length, s.num_mel_bins, s.low_freq, s.top_freq, s.vad

    def energies(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return mel_energies(blocks, self.settings, self.filterbank)

    def analyse(self, energy_blocks: Iterable[np.ndarray]) -> Analysis:
        energies = np.concatenate([self.filterbank[:0], *energy_blocks])
        detect = self.settings.vad and len(energies)
        return Analysis(energies, speech_frames(energies) if detect else np.arange(len(energies)))

    def frames(self, analysis: Analysis, prosody: np.ndarray | None = None) -> np.ndarray:
        """Features of the kept frames. Deltas are taken first, so that none spans a gap."""
        settings, kept = self.settings, analysis.kept
        if not len(kept):
            return np.zeros((0, 0), np.float32)
        statics = cepstra(analysis.energies, settings.shape[0])
        if settings.rasta:
            statics = rasta(statics, statics[kept].mean(axis=0))
        if prosody is not None:
            statics = np.hstack([statics, prosody])
        if settings.dct:
            features = trajectories(statics, cosine_basis(*settings.shape[1:]), kept)
        else:
            _, spread, step, num_blocks = settings.shape
            features = shifted_deltas(statics, spread, step, num_blocks, kept)
        return normalise(features) if settings.cmvn else features

    def __call__(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Streams the samples, unless pitch or other speeds need them all."""
        if self.settings.pitch or self.settings.speed_spread:
            return Signal.of(blocks, self.settings.sample_rate).features(self)
        return self.frames(self.analyse(self.energies(blocks)))


@dataclass
class Signal:
    """Mono samples in memory. What several front ends need of them is computed once."""

    samples: np.ndarray
    rate: int
    analyses: dict[tuple[float, ...], Analysis] = field(default_factory=dict)
    _prosody: dict[int, np.ndarray] = field(default_factory=dict)
    _at_speed: dict[float, "Signal"] = field(default_factory=dict)

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], rate: int) -> "Signal":
        return cls(np.concatenate([np.zeros(0, np.float32), *blocks]), rate)

    def at(self, rate: int) -> np.ndarray:
        return self.samples if rate == self.rate else soxr.resample(self.samples, self.rate, rate)

    def analysis(self, front_end: FrontEnd) -> Analysis:
        if (key := front_end.analysis_key) not in self.analyses:
            samples = self.at(front_end.settings.sample_rate)
            self.analyses[key] = front_end.analyse(front_end.energies([samples]))
        return self.analyses[key]

    def features(self, front_end: FrontEnd) -> np.ndarray:
        frames, spread = self._own_features(front_end), front_end.settings.speed_spread
        if not spread or not len(frames):
            return frames
        # Other speeds stand for other vocal tracts, so the pooled frames depend less on the voice.
        speeds = 1 - spread, 1 + spread
        more = [self._played_at(speed)._own_features(front_end) for speed in speeds]
        return np.concatenate([frames, *filter(len, more)])

    def _played_at(self, speed: float) -> "Signal":
        if speed not in self._at_speed:
            changed = soxr.resample(self.samples, self.rate * speed, self.rate)
            self._at_speed[speed] = Signal(changed, self.rate)
        return self._at_speed[speed]

    def _own_features(self, front_end: FrontEnd) -> np.ndarray:
        analysis = self.analysis(front_end)
        if not front_end.settings.pitch or not len(analysis.kept):
            return front_end.frames(analysis)
        if (count := len(analysis.energies)) not in self._prosody:
            self._prosody[count] = pitch.track_pitch(self.at(pitch.RATE), count)
        return front_end.frames(analysis, self._prosody[count])
