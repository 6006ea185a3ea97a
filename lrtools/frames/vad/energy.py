"""The energy rule. Every threshold is a ratio, so the recording's level does not matter."""

import numpy as np

from lrtools.frames.deltas import repeat_edges
from lrtools.frames.vad.sliding import running

ABOVE_BACKGROUND_DB = 4.0
BELOW_PEAK_DB = 35.0
PEAK_QUANTILE = 0.95
BACKGROUND_REACH = 100  # Frames each way: speech has a dip at least every 2 s.
# A tone is a spectrum that stays the same: (frames each way, least similarity).
TONE_TESTS = ((12, 0.995), (5, 0.9995))
HANGOVER = 5
MIN_SPEECH_FRAMES = 20
_SMOOTHING_REACH = 2
_LAG = 5

REACH = 2 * BACKGROUND_REACH + _SMOOTHING_REACH  # Frames each way that `active_levels` looks at


def _level_and_similarity(energies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Smoothed level in dB, and how alike (0 to 1) each spectrum is to the one 50 ms later."""
    count = len(energies)
    padded = repeat_edges(energies, _SMOOTHING_REACH, _LAG + _SMOOTHING_REACH)
    smooth = padded[: count + _LAG] + np.finfo(np.float32).tiny
    for shift in range(1, 2 * _SMOOTHING_REACH + 1):
        smooth += padded[shift : shift + count + _LAG]
    amplitudes = np.sqrt(smooth, out=smooth)
    norms = np.sqrt(np.einsum("tb,tb->t", amplitudes, amplitudes))
    overlap = np.einsum("tb,tb->t", amplitudes[:count], amplitudes[_LAG:])
    return 20 * np.log10(norms[:count]), overlap / norms[:count] / norms[_LAG:]


def active_levels(energies: np.ndarray) -> np.ndarray:
    """The level in dB of each frame that is above its background and no tone; -inf for the rest."""
    level, similarity = _level_and_similarity(energies)
    dips = running(np.minimum, level, BACKGROUND_REACH)
    background = running(np.maximum, dips, BACKGROUND_REACH)
    active = level > background + ABOVE_BACKGROUND_DB
    for reach, least_similarity in TONE_TESTS:
        steady = running(np.minimum, similarity > least_similarity, reach)
        if steady.any():
            # A tone's start and end are not steady, so the mask is widened to cover them.
            active &= ~running(np.maximum, steady, reach + 2 * _LAG)
    return np.where(active, level, -np.inf)


def speech_frames(levels: np.ndarray, passed: np.ndarray | None) -> np.ndarray:
    """The numbers of the speech frames, given `active_levels` and the network's verdicts, if any.

    What the network rejects neither sets the peak nor comes back with the hangover.
    """
    if passed is not None:
        levels = np.where(passed, levels, -np.inf)
    ordered = np.sort(levels[levels > -np.inf])
    peak = ordered[int(PEAK_QUANTILE * len(ordered))] if len(ordered) else 0
    loud = levels > peak - BELOW_PEAK_DB
    if np.count_nonzero(loud) < MIN_SPEECH_FRAMES:
        return np.zeros(0, np.intp)
    speech = running(np.maximum, loud, HANGOVER)
    return np.flatnonzero(speech if passed is None else speech & passed)


def speech_spans(kept: np.ndarray, margin: int) -> np.ndarray:
    """The runs of `kept`, widened and joined where they meet, as rows of (start, stop)."""
    gaps = np.flatnonzero(np.diff(kept) > 2 * margin + 1)
    firsts = kept[np.append(0, gaps + 1)]
    lasts = kept[np.append(gaps, -1)]
    return np.stack([np.maximum(firsts - margin, 0), lasts + 1 + margin], axis=1)
