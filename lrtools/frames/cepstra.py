"""Mel energies, cepstra and RASTA, in float32."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.front_end import FrontEndSettings

PRE_EMPHASIS = 0.97
LIFTER = 22
RASTA_POLE = 0.98
FLOOR_BELOW_PEAK = 1e-9  # Relative, so that digital silence looks the same at any level
_FRAMES_IN_CACHE = 256
_TELEPHONE_TOP = 3800


def frame_sizes(settings: FrontEndSettings) -> tuple[int, int, int]:
    """Samples in a frame, between two frames, and in the FFT."""
    length = round(settings.sample_rate * settings.frame_length / 1000)
    return length, round(settings.sample_rate / FRAMES_PER_SECOND), 1 << (length - 1).bit_length()


@cache
def mel_filterbank(settings: FrontEndSettings) -> np.ndarray:
    """FFT bins x mel bands."""
    from python_speech_features import get_filterbanks

    fft_size = frame_sizes(settings)[2]
    filters = get_filterbanks(
        settings.num_mel_bins, fft_size, settings.sample_rate, settings.low_freq, settings.top_freq
    )
    if not filters.any(axis=1).all():
        raise LrtoolsError(
            f"{settings.num_mel_bins} mel bins leave some empty in a {fft_size}-point FFT; "
            "lower --num-mel-bins or raise --frame-length"
        )
    return np.ascontiguousarray(filters.T, np.float32)


def telephone_band(rate: int) -> FrontEndSettings:
    """The analysis in which speech is detected, for audio at any rate."""
    return FrontEndSettings(sample_rate=rate, high_freq=min(_TELEPHONE_TOP, rate / 2))


@cache
def _hamming(length: int) -> np.ndarray:
    return np.hamming(length).astype(np.float32)


class MelStream:
    """Turns blocks of samples into mel energies. Only whole frames count, as in Kaldi."""

    def __init__(self, settings: FrontEndSettings, filterbank: np.ndarray) -> None:
        self._length, self._shift, fft_size = frame_sizes(settings)
        self._padded = np.zeros((_FRAMES_IN_CACHE, fft_size), np.float32)
        # One row for the squared real part of each bin, and one for the imaginary part
        self._paired_filters = filterbank.repeat(2, axis=0)
        self._pending = np.zeros(0, np.float32)  # Emphasised samples from the next frame's start
        self._sum, self._count = 0.0, 0
        self._last_sample: float | None = None

    def _emphasise(self, block: np.ndarray, out: np.ndarray) -> None:
        """Pre-emphasis, less the DC offset, which is the mean of all the samples so far."""
        self._sum += float(block.sum())
        self._count += len(block)
        offset = self._sum / self._count
        previous = offset if self._last_sample is None else self._last_sample
        self._last_sample = block[-1]
        out[0] = -PRE_EMPHASIS * previous
        np.multiply(block[:-1], -PRE_EMPHASIS, out=out[1:])
        out += block
        out -= (1 - PRE_EMPHASIS) * offset

    def feed(self, block: np.ndarray) -> Iterator[np.ndarray]:
        """The frames that this block completes, as arrays of frames x mel bands."""
        if not len(block):
            return
        length, shift = self._length, self._shift
        samples = np.empty(len(self._pending) + len(block), np.float32)
        samples[: len(self._pending)] = self._pending
        self._emphasise(block, samples[len(self._pending) :])
        num_frames = max(0, 1 + (len(samples) - length) // shift)
        strides = shift * samples.itemsize, samples.itemsize
        frames = np.ndarray((num_frames, length), np.float32, samples, strides=strides)
        self._pending = samples[num_frames * shift :]
        for first in range(0, num_frames, _FRAMES_IN_CACHE):
            some = frames[first : first + _FRAMES_IN_CACHE]
            padded = self._padded[: len(some)]
            np.einsum("tn,n->tn", some, _hamming(length), out=padded[:, :length])
            # With the default norm, NumPy would compute this in float64, four times as slowly.
            spectrum = np.fft.rfft(padded, norm="ortho").view(np.float32)
            yield np.square(spectrum, out=spectrum) @ self._paired_filters


@cache
def cosine_basis(size: int, count: int) -> np.ndarray:
    """The first `count` columns of the orthonormal DCT-II."""
    basis = np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, np.arange(count)))
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)


@cache
def _liftered_basis(size: int, count: int) -> np.ndarray:
    lifter = 1 + LIFTER / 2 * np.sin(np.pi / LIFTER * np.arange(count, dtype=np.float32))
    return cosine_basis(size, count) * lifter


def cepstra(energies: np.ndarray, count: int) -> np.ndarray:
    """Liftered MFCC, C0 first."""
    floor = max(energies.max() * FLOOR_BELOW_PEAK, np.finfo(np.float32).tiny)
    floored = np.maximum(energies, floor)
    return np.log(floored, out=floored) @ _liftered_basis(energies.shape[1], count)


def rasta(frames: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Band-pass each column along time, starting as if the input had always been `rest`."""
    x = np.concatenate([[rest] * 4, frames])
    filtered = 0.2 * (x[4:] - x[:-4]) + 0.1 * (x[3:-1] - x[1:-3])
    # y[t] += pole * y[t-1], by doubling the reach: importing scipy.signal would cost a second.
    reach = 1
    while reach < len(filtered) and RASTA_POLE**reach > 1e-7:
        filtered[reach:] += RASTA_POLE**reach * filtered[:-reach]
        reach *= 2
    return filtered
