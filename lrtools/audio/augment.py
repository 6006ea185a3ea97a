"""Changed copies of speech: another speed, added noise, or a telephone line."""

import re
import zlib

import numpy as np
import soxr

from lrtools.errors import LrtoolsError

TELEPHONE_BAND = (250, 350, 3300, 3500)  # Hz: the feet and the shoulders of the pass band
_MU = 255


def parse_changes(spec: str) -> list[tuple[str, float]]:
    """`speed0.9`, `noise15` (dB below the speech) or `telephone`; `+` joins several, in order."""
    changes = []
    for word in spec.split("+"):
        match = re.fullmatch(r"(speed|noise)(-?\d{1,2}(?:\.\d+)?)|telephone", word)
        if not match or (match[1] == "speed" and not 0.5 <= float(match[2]) <= 2):
            raise LrtoolsError(
                f"'{word}' is no augmentation; use speed0.9 (0.5 to 2), "
                "noise15 (SNR in dB) or telephone"
            )
        changes.append((match[1] or word, float(match[2] or 0)))
    return changes


def _filtered(samples: np.ndarray, rate: int, corners: np.ndarray, gains: np.ndarray) -> np.ndarray:
    size = 1 << len(samples).bit_length()
    response = np.interp(np.fft.rfftfreq(size, 1 / rate), corners, gains).astype(np.float32)
    spectrum = np.fft.rfft(samples, size, norm="ortho") * response
    return np.fft.irfft(spectrum, norm="ortho")[: len(samples)]


def _with_noise(samples: np.ndarray, rate: int, snr: float, rng: np.random.Generator) -> np.ndarray:
    """Its colour is drawn from between white and brown."""
    corners = np.geomspace(100, rate / 2, 20)
    white = rng.standard_normal(len(samples), np.float32)
    noise = _filtered(white, rate, corners, corners ** -rng.random())
    return samples + noise * (samples.std() / max(noise.std(), 1e-30) * 10 ** (-snr / 20))


def _through_telephone(samples: np.ndarray, rate: int) -> np.ndarray:
    band = _filtered(samples, rate, np.array(TELEPHONE_BAND), np.array([0, 1, 1, 0]))
    scale = 2 * max(np.abs(band).max(), 1e-30)  # Peaks at half of the line's range
    codes = np.round(127 * np.log1p(_MU * np.abs(band) / scale) / np.log1p(_MU))
    return np.sign(band) * np.expm1(codes / 127 * np.log1p(_MU)) * (scale / _MU)


def augment(samples: np.ndarray, rate: int, spec: str, key: str, seed: int) -> np.ndarray:
    """The same utterance, changes and seed always give the same samples."""
    rng = np.random.default_rng([seed, zlib.crc32(f"{key} {spec}".encode())])
    for name, amount in parse_changes(spec):
        if not len(samples):
            break
        if name == "speed":
            samples = soxr.resample(samples, rate * amount, rate)
        elif name == "noise":
            samples = _with_noise(samples, rate, amount, rng)
        else:
            samples = _through_telephone(samples, rate)
    return samples.astype(np.float32, copy=False)
