"""Pitch and voicing, from the autocorrelation of a compressed low band."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lrtools.settings import FRAMES_PER_SECOND

RATE = 3200  # Enough for the harmonics that matter
_WINDOW, _FFT_SIZE = 160, 256
_STRIDE = 2  # Frames. A 50 ms window need not be taken every 10 ms.
_BAND = slice(4, 100)  # FFT bins: 50 to 1250 Hz
_LAG_STEP = 0.5  # Samples
_LAGS = np.arange(7.5, 54, _LAG_STEP)  # 60 to 400 Hz, and one more at each end
_SHORT_LAG_BIAS = 0.05  # An octave: against halving
_PULL_TO_MEDIAN = 0.25  # An octave: against jumps
_VOICED, _QUIETEST = 0.6, 1e-3
_WINDOWS_IN_CACHE = 256

_HANN = np.hanning(_WINDOW).astype(np.float32)
_OCTAVES = np.log2(_LAGS[1:-1] / _LAGS[1]).astype(np.float32)


def _correlation_basis() -> np.ndarray:
    """From a spectrum to its autocorrelation, less the taper that the window gives that."""
    cosines = np.cos(2 * np.pi / _FFT_SIZE * np.outer(np.arange(_FFT_SIZE // 2 + 1), _LAGS))
    window_power = np.abs(np.fft.rfft(_HANN, _FFT_SIZE)) ** 2
    window_power[0] /= 2
    return (cosines[_BAND] * window_power.sum() / (window_power @ cosines)).astype(np.float32)


_BASIS = _correlation_basis()


def _correlations(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Windows x lags, about 1 at a clear period; and each window's energy."""
    edge = np.zeros(_WINDOW, np.float32)
    lead = edge[: 3 * _WINDOW // 10]  # Centres the windows on the mel frames
    padded = np.concatenate([lead, samples - samples.mean(), edge])
    windows = sliding_window_view(padded, _WINDOW)[:: _STRIDE * RATE // FRAMES_PER_SECOND]
    buffer = np.zeros((_WINDOWS_IN_CACHE, _FFT_SIZE), np.float32)
    correlations, energies = [], []
    for first in range(0, len(windows), _WINDOWS_IN_CACHE):
        some = windows[first : first + _WINDOWS_IN_CACHE]
        np.multiply(some, _HANN, out=buffer[: len(some), :_WINDOW])
        magnitudes = np.abs(np.fft.rfft(buffer[: len(some)], norm="ortho")[:, _BAND])
        compressed = magnitudes * np.sqrt(magnitudes)
        correlations.append(compressed @ _BASIS / (compressed.sum(axis=1, keepdims=True) + 1e-30))
        energies.append(np.einsum("tb,tb->t", magnitudes, magnitudes))
    return np.concatenate(correlations), np.concatenate(energies)


def track_pitch(samples: np.ndarray, num_frames: int) -> np.ndarray:
    """Frames x [log2 of the pitch in Hz, voicing from 0 to 1], for samples at `RATE`.

    The pitch runs straight across frames that have none.
    """
    correlations, energies = _correlations(samples)
    loud, rows = energies > _QUIETEST * energies.max(), np.arange(len(energies))
    merits = correlations[:, 1:-1] - _SHORT_LAG_BIAS * _OCTAVES
    best = merits.argmax(axis=1)
    if len(clear := np.sort(best[loud & (merits[rows, best] > _VOICED)])):
        from_median = np.abs(_OCTAVES - _OCTAVES[clear[len(clear) // 2]])
        best = (merits - _PULL_TO_MEDIAN * from_median).argmax(axis=1)
    before, peak, after = (correlations[rows, best + step] for step in range(3))
    vertex = 0.5 * (before - after) / np.minimum(before - 2 * peak + after, -1e-9)
    octaves = np.log2(RATE / (_LAGS[best + 1] + _LAG_STEP * vertex.clip(-0.5, 0.5)))

    times, track = np.arange(num_frames) / _STRIDE, np.zeros((num_frames, 2), np.float32)
    if len(voiced := np.flatnonzero(loud & (peak > _VOICED))):
        neighbours = octaves[voiced].take(np.arange(len(voiced))[:, None] + [-1, 0, 1], mode="clip")
        medians = np.sort(neighbours, axis=1)[:, 1]
        track[:, 0] = np.interp(times, voiced, medians)
    track[:, 1] = np.interp(times, rows, peak.clip(0, 1))
    return track
