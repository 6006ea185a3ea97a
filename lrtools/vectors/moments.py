"""The simplest vector of an utterance: the mean of its frames, and their standard deviation."""

import numpy as np


def moments(frames: np.ndarray, with_deviation: bool) -> np.ndarray:
    mean = frames.mean(axis=0)
    if not with_deviation:
        return mean
    centred = frames - mean
    variance = np.einsum("td,td->d", centred, centred) / len(frames)
    return np.concatenate([mean, np.sqrt(variance)])


def with_same_moments(frames: np.ndarray) -> np.ndarray:
    """Two rows that have the mean and the standard deviation of the frames."""
    mean, deviation = np.split(moments(frames, with_deviation=True), 2)
    return np.stack([mean - deviation, mean + deviation])
