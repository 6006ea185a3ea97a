"""Features that describe how the cepstra change."""

import numpy as np

_FRAMES_AT_ONCE = 4096


def repeat_edges(frames: np.ndarray, before: int, after: int) -> np.ndarray:
    padded = np.empty((before + len(frames) + after, *frames.shape[1:]), frames.dtype)
    end = before + len(frames)
    padded[:before], padded[before:end], padded[end:] = frames[0], frames, frames[-1]
    return padded


def deltas(padded: np.ndarray, spread: int) -> np.ndarray:
    """Kaldi's regression over ±`spread` frames, for each frame that has them all."""
    count = len(padded) - 2 * spread
    norm = 2 * sum(lag * lag for lag in range(1, spread + 1))
    slopes = np.zeros((count, padded.shape[1]), padded.dtype)
    for lag in range(1, spread + 1):
        slopes += lag / norm * (padded[spread + lag :][:count] - padded[spread - lag :][:count])
    return slopes


def shifted_deltas(
    cepstra: np.ndarray, spread: int, step: int, num_blocks: int, kept: np.ndarray
) -> np.ndarray:
    """Statics, then the d-P-k delta blocks, for the frames whose numbers are in `kept`."""
    slopes = deltas(repeat_edges(cepstra, spread, spread + step * num_blocks), spread)
    rows = kept[:, None] + np.array([0, *(len(cepstra) + step * np.arange(num_blocks))])
    width = cepstra.shape[1] * (1 + num_blocks)
    return np.concatenate([cepstra, slopes]).take(rows, axis=0).reshape(len(kept), width)


def trajectories(cepstra: np.ndarray, basis: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Each column's course around the kept frames, projected on `basis` (frames x functions)."""
    lags = np.arange(len(basis)) - len(basis) // 2
    features = np.empty((len(kept), basis.shape[1], cepstra.shape[1]), np.float32)
    for first in range(0, len(kept), _FRAMES_AT_ONCE):
        rows = slice(first, first + _FRAMES_AT_ONCE)
        courses = cepstra.take(lags[:, None] + kept[rows], axis=0, mode="clip")  # lags x frames x N
        terms = basis.T @ courses.reshape(len(basis), -1)
        features[rows] = terms.reshape(len(terms), -1, cepstra.shape[1]).swapaxes(0, 1)
    return features.reshape(len(kept), -1)
