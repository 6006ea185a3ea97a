"""The user's clips as the model sees them. Classes are numbered with the model's own first."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Examples:
    vectors: dict[int, np.ndarray]  # By the number of each subsystem that has vectors
    log_likelihoods: np.ndarray  # examples x the model's classes, with a mean of 0 in each row
    gains: np.ndarray  # How far the model trusts speech of each one's length; about 1
    labels: np.ndarray
    folds: np.ndarray
    is_calibrated_on: np.ndarray

    @property
    def num_old_classes(self) -> int:
        return self.log_likelihoods.shape[1]

    @property
    def num_classes(self) -> int:
        return max(self.num_old_classes, int(self.labels.max()) + 1)

    @property
    def new_classes(self) -> np.ndarray:
        return np.arange(self.num_old_classes, self.num_classes)

    @property
    def absent_classes(self) -> np.ndarray:
        return np.setdiff1d(np.arange(self.num_old_classes), self.labels)

    def joined(self, subsystems: tuple[int, ...]) -> np.ndarray:
        return np.hstack([self.vectors[number] for number in subsystems], dtype=np.float32)
