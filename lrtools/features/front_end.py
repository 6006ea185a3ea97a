"""The whole front end: samples in, normalised speech frames out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lrtools.features.cepstra import cepstra, mel_energies, mel_filterbank, rasta
from lrtools.features.deltas import shifted_deltas
from lrtools.features.speech import speech_frames
from lrtools.settings import FrontEndSettings

MIN_DEVIATION = 1e-3  # Keeps the rounding noise of a constant column from being blown up


def normalise(frames: np.ndarray) -> np.ndarray:
    """Give each column zero mean and unit variance, in place."""
    frames -= frames.mean(axis=0, dtype=np.float64).astype(np.float32)
    deviations = np.sqrt(np.einsum("td,td->d", frames, frames) / len(frames))
    frames /= np.maximum(deviations, MIN_DEVIATION)
    return frames


@dataclass(frozen=True)
class FrontEnd:
    settings: FrontEndSettings
    filterbank: np.ndarray

    @classmethod
    def build(cls, settings: FrontEndSettings) -> "FrontEnd":
        return cls(settings, mel_filterbank(settings))

    def energies(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        return mel_energies(blocks, self.settings, self.filterbank)

    def kept_frames(self, energies: np.ndarray) -> np.ndarray:
        if self.settings.vad and len(energies):
            return speech_frames(energies)
        return np.arange(len(energies))

    def frames(self, energies: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Features of the kept frames. Deltas are taken first, so that none spans a gap."""
        if not len(kept):
            return np.zeros((0, 0), np.float32)
        num_cepstra, spread, step, num_blocks = self.settings.sdc_shape
        statics = cepstra(energies, num_cepstra)
        if self.settings.rasta:
            statics = rasta(statics, statics[kept].mean(axis=0))
        features = shifted_deltas(statics, spread, step, num_blocks, kept)
        return normalise(features) if self.settings.cmvn else features

    def __call__(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        energies = self.energies(blocks)
        return self.frames(energies, self.kept_frames(energies))
