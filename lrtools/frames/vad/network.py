"""The trained network that tells speech from music and noise.

It is a stack of dilated convolutions over the 24 mel bands of 8 kHz audio, with one output for
each step of four frames. `recipes/detector` makes its weights.
"""

from functools import cache
from pathlib import Path

import numpy as np

from lrtools.frames.cepstra import PRE_EMPHASIS, frame_sizes, mel_filterbank, telephone_band
from lrtools.frames.deltas import repeat_edges
from lrtools.frames.vad.sliding import running

WEIGHTS = Path(__file__).with_name("network.npz")
RATE = 8000
STORED_RATES = (8000, 16000)  # Their filterbanks are stored, since computing one imports SciPy.
STEP = 4  # Frames
# The three steps that each layer reads, relative to its own. The first layer has no shortcut.
TAPS = (
    (-1, 0, 1),
    (-1, 0, 1),
    (-2, 0, 2),
    (-4, 0, 4),
    (-8, 0, 8),
    (-24, -12, 0),
    (-6, 0, 6),
    (-1, 0, 1),
)
_LEVEL_REACH = 12  # Steps each way whose loudest one is the reference level
_FLOOR = 1e-6  # Of that level
# A step is speech if its log odds exceed the first, and a step within reach exceeds the second.
_LIKELY, _CERTAIN = -3.0, 1.0
_CERTAIN_REACH = 12

_EXTRA_REACH = _LEVEL_REACH + _CERTAIN_REACH + 1  # The one is for the rest of a frame's own step.
LOOK_BACK = STEP * (_EXTRA_REACH - sum(taps[0] for taps in TAPS))  # Frames
LOOK_AHEAD = STEP * (_EXTRA_REACH + sum(taps[-1] for taps in TAPS))
_PADDING = max(abs(tap) for taps in TAPS for tap in taps)


@cache
def _stored(name: str) -> np.ndarray:
    with np.load(WEIGHTS) as arrays:
        return arrays[name].astype(np.float32)


def band_filterbank(rate: int) -> np.ndarray:
    """The filterbank of `telephone_band(rate)`."""
    if rate in STORED_RATES:
        return _stored(f"filterbank{rate}")
    return mel_filterbank(telephone_band(rate))


def _centres_and_gains(rate: int) -> tuple[np.ndarray, np.ndarray]:
    """Each band's centre in Hz, and its energy for white noise after pre-emphasis."""
    hertz = np.fft.rfftfreq(frame_sizes(telephone_band(rate))[2], 1 / rate)
    emphasis = np.abs(1 - PRE_EMPHASIS * np.exp(-2j * np.pi * hertz / rate)) ** 2
    gains = emphasis @ band_filterbank(rate)
    return (hertz * emphasis) @ band_filterbank(rate) / gains, gains


@cache
def _band_conversion(rate: int) -> np.ndarray:
    """The matrix that turns the energies of audio at `rate` into those that `RATE` would give."""
    centres, gains = _centres_and_gains(rate)
    own_centres, own_gains = _centres_and_gains(RATE)
    shares = np.array([np.interp(own_centres, centres, band) for band in np.eye(len(centres))])
    shares[:, own_centres > rate / 2] = 0
    return (shares * own_gains / gains[:, None]).astype(np.float32)


def step_features(energies: np.ndarray) -> np.ndarray:
    """Steps x (frames · bands): log energies relative to the loudest step nearby."""
    whole_steps = repeat_edges(energies, 0, -len(energies) % STEP)
    steps = whole_steps.reshape(-1, STEP * energies.shape[1])
    power = steps @ np.ones(steps.shape[1], np.float32)
    reference = running(np.maximum, power, _LEVEL_REACH) / STEP + np.finfo(np.float32).tiny
    return np.log(steps / reference[:, None] + _FLOOR) - np.float32(np.log(_FLOOR) / 2)


def _convolve(padded: np.ndarray, layer: int) -> np.ndarray:
    count = len(padded) - 2 * _PADDING
    taps = np.concatenate([padded[_PADDING + tap :][:count] for tap in TAPS[layer]], axis=1)
    outputs = taps @ _stored(f"weight{layer}")
    outputs += _stored(f"bias{layer}")
    return np.maximum(outputs, 0, out=outputs)


def _padded(rows: np.ndarray) -> np.ndarray:
    zeros = np.zeros((_PADDING, rows.shape[1]), np.float32)
    return np.concatenate([zeros, rows, zeros])


def log_odds(energies: np.ndarray, rate: int) -> np.ndarray:
    """The log odds of speech for each step, given the energies of `telephone_band(rate)`."""
    if rate != RATE:
        energies = energies @ _band_conversion(rate)
    padded = _padded(_convolve(_padded(step_features(energies)), 0))
    hidden = padded[_PADDING:-_PADDING]
    for layer in range(1, len(TAPS)):
        hidden += _convolve(padded, layer)
    return hidden @ _stored("output_weight") + _stored("output_bias")


def verdicts(energies: np.ndarray, rate: int) -> np.ndarray:
    """Whether each frame is speech."""
    odds = log_odds(energies, rate)
    speech = (odds > _LIKELY) & running(np.maximum, odds > _CERTAIN, _CERTAIN_REACH)
    return speech.repeat(STEP)[: len(energies)]
