"""Whitening by principal components, which makes wide, correlated frames fit a diagonal GMM."""

from dataclasses import dataclass

import numpy as np

_LEAST_VARIANCE = 1e-6  # As a share of the largest
_FRAMES_AT_ONCE = 8192


@dataclass(frozen=True)
class Whitening:
    matrix: np.ndarray  # input dimensions x output dimensions
    offset: np.ndarray

    def __post_init__(self) -> None:
        if self.matrix.ndim != 2 or self.offset.shape != self.matrix.shape[1:]:
            raise ValueError("the whitening's matrix and offset differ in shape")

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        return frames @ self.matrix + self.offset


def fit_whitening(frames: np.ndarray, dimension: int) -> Whitening:
    """Keep the `dimension` directions of most variance, and give each unit variance."""
    mean = frames.mean(axis=0, dtype=np.float64)
    scatter = np.zeros((len(mean), len(mean)))
    for start in range(0, len(frames), _FRAMES_AT_ONCE):
        centred = frames[start : start + _FRAMES_AT_ONCE] - mean.astype(np.float32)
        scatter += centred.T @ centred
    variances, directions = np.linalg.eigh(scatter / len(frames))
    variances, directions = variances[::-1][:dimension], directions[:, ::-1][:, :dimension]
    floor = max(_LEAST_VARIANCE * variances[0], np.finfo(np.float32).tiny)
    matrix = directions / np.sqrt(np.maximum(variances, floor))
    return Whitening(matrix.astype(np.float32), (-mean @ matrix).astype(np.float32))
