"""Made-up sounds that are not speech, of kinds that the recordings have too few of."""

import numpy as np
from sources import RATE

SECONDS = 8
_TIMES = np.arange(SECONDS * RATE) / RATE


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _harmonics(pitch: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """A sound with this pitch in Hz at each sample, and these gains for its harmonics."""
    phase = (2 * np.pi * (np.cumsum(pitch / RATE) % 1)).astype(np.float32)
    sound = np.zeros(len(pitch), np.float32)
    for number, gain in enumerate(gains, 1):
        sound += np.sin(number * phase) * np.float32(gain) * (number * pitch < RATE / 2)
    return sound


def _timbre(rng: np.random.Generator) -> np.ndarray:
    numbers = np.arange(1, rng.integers(2, 20))
    return numbers ** -rng.uniform(0, 2) * rng.lognormal(0, 0.7, len(numbers))


def _add(sound: np.ndarray, part: np.ndarray, seconds: float) -> None:
    place = sound[round(seconds * RATE) :][: len(part)]
    place += part[: len(place)]


def tones(rng: np.random.Generator) -> np.ndarray:
    """Ringing, busy tones, sirens and alarms."""
    pitch = np.full(len(_TIMES), _log_uniform(rng, 300, 2000))
    if rng.random() < 0.5:
        wave = np.sin(2 * np.pi * _log_uniform(rng, 0.2, 25) * _TIMES)
        pitch *= 2 ** (rng.uniform(0.05, 0.6) * (np.sign(wave) if rng.random() < 0.5 else wave))
    gains = _timbre(rng) if rng.random() < 0.4 else np.ones(1)
    sound = _harmonics(pitch, gains) + rng.integers(2) * _harmonics(
        pitch * rng.uniform(1, 1.5), gains
    )
    period = _log_uniform(rng, 0.1, 4)
    return sound * (_TIMES % period < rng.uniform(0.25, 1) * period)


def key_tones(rng: np.random.Generator) -> np.ndarray:
    """A number being dialled."""
    sound, start, length = np.zeros(len(_TIMES)), 0.0, rng.uniform(0.05, 0.25)
    while start < SECONDS:
        pair = rng.choice([697, 770, 852, 941]), rng.choice([1209, 1336, 1477])
        times = _TIMES[: round(length * RATE)]
        _add(sound, sum(np.sin(2 * np.pi * hertz * times) for hertz in pair), start)
        start += length + _log_uniform(rng, 0.04, 0.6)
    return sound


def melody(rng: np.random.Generator) -> np.ndarray:
    """One to three instruments, plucked or held, with vibrato."""
    sound, beat = np.zeros(len(_TIMES)), _log_uniform(rng, 0.08, 0.4)
    for _ in range(rng.integers(1, 4)):
        gains, base = _timbre(rng), _log_uniform(rng, 80, 900)
        attack, decay = _log_uniform(rng, 0.002, 0.08), _log_uniform(rng, 0.05, 3)
        vibrato, share, start = rng.integers(2) * rng.uniform(0, 0.03), rng.uniform(0.5, 1.3), 0.0
        while start < SECONDS:
            length = beat * rng.choice([1, 1, 1, 2, 2, 3, 4])
            times = _TIMES[: round(share * length * RATE)]
            pitch = base * 2 ** (rng.integers(13) / 12) * (1 + vibrato * np.sin(35 * times))
            envelope = np.minimum(1, np.minimum(times, times[::-1]) / attack) * np.exp(
                -times / decay
            )
            _add(sound, _harmonics(pitch, gains) * envelope * (rng.random() < 0.85), start)
            start += length
    return sound


def calls(rng: np.random.Generator) -> np.ndarray:
    """Barks, cries and chirps: one gliding sound, repeated with small changes."""
    sound, start = np.zeros(len(_TIMES)), 0.0
    gains, base = _timbre(rng), _log_uniform(rng, 300, 1800)
    length, pause = _log_uniform(rng, 0.08, 1.5), _log_uniform(rng, 0.05, 1)
    arch, slide, roughness = (
        rng.uniform(0, 0.7),
        rng.uniform(-0.5, 0.5),
        _log_uniform(rng, 0.01, 0.5),
    )
    while start < SECONDS:
        course = np.linspace(0, 1, round(length * rng.uniform(0.7, 1.3) * RATE))
        octaves = arch * np.sin(np.pi * course) + slide * course + rng.normal(0, 0.1)
        pitch = base * 2**octaves * (1 + roughness * rng.standard_normal(len(course)))
        _add(sound, _harmonics(pitch, gains) * np.sqrt(course * (1 - course)), start)
        start += len(course) / RATE + pause * rng.uniform(0.3, 2)
    return sound


def typing(rng: np.random.Generator) -> np.ndarray:
    """Keys, knocks and steps: bursts that ring briefly."""
    sound, start = np.zeros(len(_TIMES)), 0.0
    decay, gap = _log_uniform(rng, 0.002, 0.05), _log_uniform(rng, 0.07, 0.6)
    modes, times = np.exp(rng.uniform(np.log(100), np.log(3800), (6, 1))), _TIMES[: RATE // 4]
    hiss = _log_uniform(rng, 0.05, 5)
    while start < SECONDS:
        ringing = np.sin(2 * np.pi * modes * rng.normal(1, 0.05, modes.shape) * times).sum(axis=0)
        burst = (ringing + hiss * rng.standard_normal(len(times))) * np.exp(-times / decay)
        _add(sound, burst * rng.lognormal(0, 0.5), start)
        start += gap * rng.lognormal(0, 0.5)
    return sound


def gusts(rng: np.random.Generator) -> np.ndarray:
    """Noise whose level wanders."""
    points = np.linspace(0, SECONDS, rng.integers(2, 60))
    level = np.interp(_TIMES, points, rng.normal(0, rng.uniform(0, 2), len(points)))
    return np.exp(level) * rng.standard_normal(len(_TIMES))


KINDS = (tones, tones, key_tones, melody, melody, melody, calls, calls, typing, typing, gusts)
