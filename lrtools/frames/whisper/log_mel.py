"""The log-mel spectrogram that Whisper was trained on."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE = 16000
HOP = 160
_FFT_SIZE = 400
_WINDOW = np.hanning(_FFT_SIZE + 1)[:-1].astype(np.float32)
_DYNAMIC_RANGE = 8  # In powers of ten


@cache
def _slaney_filters(num_bands: int) -> np.ndarray:
    """FFT bins x bands: triangles of equal area, on a scale that is linear below 1 kHz."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / log_step, num_bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
    hertz = np.fft.rfftfreq(_FFT_SIZE, 1 / RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(num_bands)]
    heights = 2 / (edges[2:] - edges[:-2])
    return (np.array(triangles).T * heights).astype(np.float32)


def log_mel(samples: np.ndarray, num_bands: int) -> np.ndarray:
    """Frames x bands, for at least `HOP` samples at `RATE`."""
    padded = np.pad(samples, _FFT_SIZE // 2, mode="reflect")
    frames = sliding_window_view(padded, _FFT_SIZE)[::HOP][:-1]
    spectrum = np.fft.rfft(frames * _WINDOW)
    power = spectrum.real**2 + spectrum.imag**2
    logs = np.log10(np.maximum(power @ _slaney_filters(num_bands), 1e-10))
    return (np.maximum(logs, logs.max() - _DYNAMIC_RANGE) + 4) / 4
