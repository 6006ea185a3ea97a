"""Changed copies of speech: another speed, noise, a room, a microphone, a line or a codec."""

import re
import zlib

import numpy as np
import soxr

from lrtools.audio.lossy import CODECS, through_codec
from lrtools.errors import LrtoolsError

TELEPHONE_BAND = (250, 350, 3300, 3500)  # Hz: the response rises from 0 to 1, then falls to 0.
_MU = 255
_WITHOUT_AMOUNT = ("telephone", "microphone", "channel")
_RANGES = {
    "middle": (0.1, 3600),
    "speed": (0.5, 2),
    "noise": (-100, 100),
    "room": (0.1, 3),
    "lowpass": (1000, 20000),
}
_EXAMPLES = (
    "speed0.9 (0.5 to 2), noise15 (SNR in dB), room0.5 (reverberation time, 0.1 to 3 s), "
    "lowpass3000 (1000 to 20000 Hz), middle3 (seconds), microphone, telephone, "
    "a codec and its bit rate (mp3-8k, opus-6k, aac-16k, g726-16k) or channel"
)
# The bit rates in kbit/s that `channel` uses for 8 kHz audio, from mild to severe
_CHANNEL_CODECS = {
    "mp3": (24, 16, 8),
    "opus": (16, 10, 6),
    "aac": (20, 14, 10),
    "g726": (32, 24, 16),
}
_CHANNEL_CODEC_SHARES = (0.45, 0.3, 0.15, 0.1)


def _parse_change(word: str) -> tuple[str, float]:
    if word in _WITHOUT_AMOUNT:
        return word, 0.0
    match = re.fullmatch(r"([a-z]+)(-?\d+(?:\.\d+)?)", word)
    if match and match[1] in _RANGES:
        lowest, highest = _RANGES[match[1]]
        if lowest <= float(match[2]) <= highest:
            return match[1], float(match[2])
    match = re.fullmatch(r"(\w+)-(\d+)k", word)
    if match and match[1] in CODECS:
        allowed = CODECS[match[1]].kbit_rates
        if int(match[2]) in allowed:
            return match[1], float(match[2])
        raise LrtoolsError(
            f"'{word}' has a bit rate that {match[1]} does not offer; "
            f"use {allowed[0]}k, {allowed[1]}k and so on up to {allowed[-1]}k"
        )
    raise LrtoolsError(f"'{word}' is not an augmentation; use {_EXAMPLES}")


def parse_changes(spec: str) -> list[tuple[str, float]]:
    """Each change's name and amount. `+` joins several changes, which are applied in order."""
    return [_parse_change(word) for word in spec.split("+")]


def _filtered(samples: np.ndarray, rate: int, corners: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The response runs straight from each corner frequency's gain to the next one's."""
    size = 1 << len(samples).bit_length()
    response = np.interp(np.fft.rfftfreq(size, 1 / rate), corners, gains).astype(np.float32)
    spectrum = np.fft.rfft(samples, size, norm="ortho") * response
    return np.fft.irfft(spectrum, norm="ortho")[: len(samples)]


def _with_noise(
    samples: np.ndarray, rate: int, snr: float, white: np.ndarray, slope: float
) -> np.ndarray:
    """A slope of 0 leaves the noise white, and 1 makes it brown."""
    corners = np.geomspace(100, rate / 2, 20)
    noise = _filtered(white, rate, corners, corners**-slope)
    return samples + noise * (samples.std() / max(noise.std(), 1e-30) * 10 ** (-snr / 20))


def _through_telephone(samples: np.ndarray, rate: int) -> np.ndarray:
    band = _filtered(samples, rate, np.array(TELEPHONE_BAND), np.array([0, 1, 1, 0]))
    scale = 2 * max(np.abs(band).max(), 1e-30)  # Peaks at half of the line's range
    codes = np.round(127 * np.log1p(_MU * np.abs(band) / scale) / np.log1p(_MU))
    return np.sign(band) * np.expm1(codes / 127 * np.log1p(_MU)) * (scale / _MU)


def _low_passed(samples: np.ndarray, rate: int, hertz: float) -> np.ndarray:
    return _filtered(samples, rate, np.array([0.95, 1.05]) * hertz, np.array([1, 0]))


def _through_microphone(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """A response with a tilt, peaks and dips of a few dB, and less bass."""
    corners = np.geomspace(50, rate / 2, 16)
    tilt = rng.uniform(-3, 3) * np.log2(corners / 1000)
    ripple = rng.normal(0, 3, len(corners))
    bass_cut = np.minimum(0, 12 * np.log2(corners / rng.uniform(50, 400)))
    return _filtered(samples, rate, corners, 10 ** ((tilt + ripple + bass_cut) / 20))


def _in_room(
    samples: np.ndarray, rate: int, seconds: float, rng: np.random.Generator
) -> np.ndarray:
    """The direct sound, then noise that falls by 60 dB in `seconds`, as in Polack's model."""
    direct_to_reverberant_db = rng.uniform(-2, 10)
    times = np.arange(round(seconds * rate)) / rate
    response = rng.standard_normal(len(times)) * 10 ** (-3 * times / seconds)
    response[times < rng.uniform(0.002, 0.015)] = 0  # Until the first reflection
    response[0] = np.linalg.norm(response) * 10 ** (direct_to_reverberant_db / 20)
    response = (response / np.linalg.norm(response)).astype(np.float32)
    size = 1 << (len(samples) + len(response)).bit_length()
    spectrum = np.fft.rfft(samples, size, norm="ortho") * np.fft.rfft(response, size)
    return np.fft.irfft(spectrum, norm="ortho")[: len(samples)]


def _through_channel(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """A microphone, and by chance a room, noise, a narrower band and a codec."""
    severity = rng.random()

    def draw(mild: float, severe: float) -> float:
        return mild + (severe - mild) * float(np.clip(rng.normal(severity, 0.2), 0, 1))

    if rng.random() < 0.6:
        samples = _in_room(samples, rate, draw(0.15, 0.9), rng)
    if rng.random() < 0.6:
        # The channel sets the noise's level and colour, but no two recordings share its samples.
        own_rng = np.random.default_rng(zlib.crc32(samples.tobytes()))
        white = own_rng.standard_normal(len(samples), np.float32)
        samples = _with_noise(samples, rate, draw(30, 5), white, rng.random())
    samples = _through_microphone(samples, rate, rng)
    band = rng.random()
    if band < 0.15:
        samples = _through_telephone(samples, rate)
    elif band < 0.4:
        samples = _low_passed(samples, rate, draw(rate / 2, 2400))
    if rng.random() < 0.65:
        name = str(rng.choice(list(_CHANNEL_CODECS), p=_CHANNEL_CODEC_SHARES))
        samples = through_codec(samples, rate, name, _CHANNEL_CODECS[name][round(draw(0, 2))])
    return samples


def augment(samples: np.ndarray, rate: int, spec: str, key: str, seed: int) -> np.ndarray:
    """The same key and seed draw the same room, microphone and line for any samples."""
    rng = np.random.default_rng([seed, zlib.crc32(key.encode()), 1])
    # Noise has its own generator, since the number of its draws depends on the length.
    noise_rng = np.random.default_rng([seed, zlib.crc32(f"{key} {spec}".encode())])
    for name, amount in parse_changes(spec):
        if not len(samples):
            break
        match name:
            case "middle":
                count = round(amount * rate)
                samples = samples[max(0, len(samples) - count) // 2 :][:count]
            case "speed":
                samples = soxr.resample(samples, rate * amount, rate)
            case "noise":
                white = noise_rng.standard_normal(len(samples), np.float32)
                samples = _with_noise(samples, rate, amount, white, noise_rng.random())
            case "room":
                samples = _in_room(samples, rate, amount, rng)
            case "microphone":
                samples = _through_microphone(samples, rate, rng)
            case "lowpass":
                samples = _low_passed(samples, rate, amount)
            case "telephone":
                samples = _through_telephone(samples, rate)
            case "channel":
                samples = _through_channel(samples, rate, rng)
            case _:
                samples = through_codec(samples, rate, name, int(amount))
    return samples.astype(np.float32, copy=False)
