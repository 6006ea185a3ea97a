"""The simplest vector of an utterance: the mean of its frames, and their standard deviation."""

import numpy as np


def moments(frames: np.ndarray, with_deviation: bool) -> np.ndarray:
    mean = frames.mean(axis=0)
    if not with_deviation:
        return mean
    centred = frames - mean
    variance = np.einsum("td,td->d", centred, centred) / len(frames)
    return np.concatenate([mean, np.sqrt(variance)])
