"""Pitch and voicing, from the autocorrelation of a compressed low band."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lrtools.settings import FRAMES_PER_SECOND

RATE = 4000  # Enough for the harmonics that matter, and half the work of 8 kHz
_WINDOW, _FFT_SIZE = 200, 512
_BAND = slice(7, 160)  # FFT bins: 55 to 1250 Hz
_LAG_STEP = 0.5  # Samples
_LAGS = np.arange(9.5, 67, _LAG_STEP)  # 60 to 400 Hz, and one more at each end
_SHORT_LAG_BIAS, _PULL_TO_MEDIAN = 0.05, 0.25  # An octave each: against halving, and against jumps
_VOICED, _QUIETEST = 0.6, 1e-3
_MEDIAN_REACH = 2
_FRAMES_IN_CACHE = 256

_HANN = np.hanning(_WINDOW).astype(np.float32)
_cosines = np.cos(2 * np.pi / _FFT_SIZE * np.outer(np.arange(_FFT_SIZE // 2 + 1), _LAGS))
_window_power = np.abs(np.fft.rfft(_HANN, _FFT_SIZE)) ** 2 * np.append(0.5, np.ones(_FFT_SIZE // 2))
# From a spectrum to its autocorrelation, less the taper that the window gives that
_TO_CORRELATION = (_cosines[_BAND] * _window_power.sum() / (_window_power @ _cosines)).astype(
    np.float32
)
_OCTAVES = np.log2(_LAGS[1:-1]).astype(np.float32)


def _correlations(samples: np.ndarray, num_frames: int) -> tuple[np.ndarray, np.ndarray]:
    """Frames x lags, about 1 at a clear period; and each frame's energy."""
    padded = np.pad(samples - samples.mean(), (3 * _WINDOW // 10, _WINDOW))  # Centred as mel frames
    frames = sliding_window_view(padded, _WINDOW)[:: RATE // FRAMES_PER_SECOND][:num_frames]
    correlations, energies = np.zeros((num_frames, len(_LAGS)), np.float32), np.zeros(num_frames)
    for first in range(0, len(frames), _FRAMES_IN_CACHE):
        rows = slice(first, min(first + _FRAMES_IN_CACHE, len(frames)))
        magnitudes = np.abs(np.fft.rfft(frames[rows] * _HANN, _FFT_SIZE, norm="ortho")[:, _BAND])
        compressed = magnitudes * np.sqrt(magnitudes)
        correlations[rows] = (
            compressed @ _TO_CORRELATION / (compressed.sum(axis=1, keepdims=True) + 1e-30)
        )
        energies[rows] = np.einsum("tb,tb->t", magnitudes, magnitudes)
    return correlations, energies


def track_pitch(samples: np.ndarray, num_frames: int) -> np.ndarray:
    """Frames x [log2 of the pitch in Hz, voicing from 0 to 1], for samples at `RATE`.

    The pitch runs straight across frames that have none.
    """
    correlations, energies = _correlations(samples, num_frames)
    loud, times = energies > _QUIETEST * energies.max(), np.arange(num_frames)
    merits = correlations[:, 1:-1] - _SHORT_LAG_BIAS * (_OCTAVES - _OCTAVES[0])
    clear = loud & (merits.max(axis=1) > _VOICED)
    if clear.any():
        merits -= _PULL_TO_MEDIAN * np.abs(
            _OCTAVES - np.median(_OCTAVES[merits[clear].argmax(axis=1)])
        )
    best = merits.argmax(axis=1) + 1
    before, peak, after = (correlations[times, best + step] for step in (-1, 0, 1))
    vertex = 0.5 * (before - after) / np.minimum(before - 2 * peak + after, -1e-9)
    octaves = np.log2(RATE / (_LAGS[best] + _LAG_STEP * np.clip(vertex, -0.5, 0.5)))
    voiced, contour = loud & (peak > _VOICED), np.zeros(num_frames)
    if voiced.any():
        neighbours = sliding_window_view(
            np.pad(octaves[voiced], _MEDIAN_REACH, "edge"), 2 * _MEDIAN_REACH + 1
        )
        contour = np.interp(times, times[voiced], np.sort(neighbours, axis=1)[:, _MEDIAN_REACH])
    return np.stack([contour, np.clip(peak, 0, 1)], axis=1, dtype=np.float32)
