"""Speech detection. Every threshold is a ratio, so the recording's level does not matter."""

import numpy as np

from lrtools.frames.deltas import repeat_edges

ABOVE_BACKGROUND_DB = 4.0
BELOW_PEAK_DB = 35.0
BACKGROUND_REACH = 100  # Frames each way; speech does not go 2 s without a dip.
# Nor does it hold one spectrum as a tone does: so many frames each way, at least so alike.
TONE_TESTS = ((12, 0.995), (5, 0.9995))
HANGOVER = 5
MIN_SPEECH_FRAMES = 20
_SMOOTHING_REACH = 2
_LAG = 5
_CHUNK = 1 << 14


def _running(combine: np.ufunc, values: np.ndarray, reach: int) -> np.ndarray:
    """The minimum or maximum within ±`reach` frames, by doubling the span."""
    result, span = repeat_edges(values, reach, reach), 1
    while span <= 2 * reach:
        step = min(span, 2 * reach + 1 - span)
        result = combine(result[:-step], result[step:])
        span += step
    return result


def _level_and_likeness(energies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Smoothed level in dB, and how alike (0 to 1) each spectrum is to the one 50 ms later."""
    levels, likenesses = [], []
    for first in range(0, len(energies), _CHUNK):
        count = min(_CHUNK, len(energies) - first)
        rows = np.arange(first - _SMOOTHING_REACH, first + count + _LAG + _SMOOTHING_REACH)
        padded = energies.take(rows, axis=0, mode="clip")
        smooth = padded[: count + _LAG] + np.finfo(np.float32).tiny
        for shift in range(1, 2 * _SMOOTHING_REACH + 1):
            smooth += padded[shift : shift + count + _LAG]
        amplitudes = np.sqrt(smooth, out=smooth)
        norms = np.sqrt(np.einsum("tb,tb->t", amplitudes, amplitudes))
        overlap = np.einsum("tb,tb->t", amplitudes[:count], amplitudes[_LAG:])
        levels.append(20 * np.log10(norms[:count]))
        likenesses.append(overlap / norms[:count] / norms[_LAG:])
    return np.concatenate(levels), np.concatenate(likenesses)


def speech_frames(energies: np.ndarray) -> np.ndarray:
    """The numbers of the frames that hold speech, given their mel energies."""
    level, likeness = _level_and_likeness(energies)
    dips = _running(np.minimum, level, BACKGROUND_REACH)
    background = _running(np.maximum, dips, BACKGROUND_REACH)
    active = level > background + ABOVE_BACKGROUND_DB
    for reach, least_likeness in TONE_TESTS:
        if (steady := _running(np.minimum, likeness > least_likeness, reach)).any():
            # A tone's start and end are not steady, so the mask is widened to cover them.
            active &= ~_running(np.maximum, steady, reach + 2 * _LAG)
    if active.any():
        levels = np.sort(level[active])
        active &= level > levels[int(0.95 * len(levels))] - BELOW_PEAK_DB
    if np.count_nonzero(active) < MIN_SPEECH_FRAMES:
        return np.zeros(0, np.intp)
    return np.flatnonzero(_running(np.maximum, active, HANGOVER))


def speech_spans(kept: np.ndarray, margin: int) -> np.ndarray:
    """The runs of `kept`, widened and joined where they meet, as rows of (start, stop)."""
    gaps = np.flatnonzero(np.diff(kept) > 2 * margin + 1)
    firsts, lasts = kept[np.append(0, gaps + 1)], kept[np.append(gaps, -1)]
    return np.stack([np.maximum(firsts - margin, 0), lasts + 1 + margin], axis=1)
