"""A Gaussian mixture with diagonal covariances."""

from dataclasses import dataclass

import numpy as np

from lrtools.vectors.gmm.whitening import Whitening


@dataclass(frozen=True)
class Gmm:
    weights: np.ndarray  # C
    means: np.ndarray  # C x D
    variances: np.ndarray  # C x D
    whitening: Whitening | None = None  # Frames pass through this before the mixture sees them.

    def __post_init__(self) -> None:
        shape = self.means.shape
        if len(shape) != 2 or self.variances.shape != shape or self.weights.shape != shape[:1]:
            raise ValueError("the weights, means and variances differ in shape")
        if not self.means.size or self.weights.min() < 0 or not self.variances.min() > 0:
            raise ValueError("a weight is negative or a variance is not positive")
        if self.whitening and len(self.whitening.offset) != shape[1]:
            raise ValueError("the whitening does not fit the means")

    @property
    def num_components(self) -> int:
        return self.means.shape[0]

    @property
    def dimension(self) -> int:
        return self.means.shape[1]

    @property
    def frame_dimension(self) -> int:
        return len(self.whitening.matrix) if self.whitening else self.dimension

    def log_constants(self) -> np.ndarray:
        """The part of each component's log-likelihood that does not depend on the frame."""
        spread = np.log(2 * np.pi * self.variances) + self.means**2 / self.variances
        return np.log(np.maximum(self.weights, 1e-30)) - 0.5 * spread.sum(axis=1)


def split_stats(stats: np.ndarray, dimension: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """N (C x 1), F (C x D) and S (C x D, or C x 0 for first-order statistics)."""
    return stats[..., :1], stats[..., 1 : 1 + dimension], stats[..., 1 + dimension :]
