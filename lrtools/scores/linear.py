"""One linear scorer a language."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LinearClassifier:
    languages: tuple[str, ...]
    weights: np.ndarray  # languages x dimension
    biases: np.ndarray

    def __post_init__(self) -> None:
        rows = (len(self.languages),)
        if self.weights.shape[:-1] != rows or self.biases.shape != rows:
            raise ValueError("the languages, weights and biases differ in number")

    def scaled(self, gains: np.ndarray) -> "LinearClassifier":
        weights = self.weights * gains[:, None].astype(np.float32)
        return LinearClassifier(self.languages, weights, self.biases * gains)

    def score(self, vectors: np.ndarray) -> np.ndarray:
        """Utterances x languages. A zero vector, which means no speech, scores zero."""
        spoken = vectors.any(axis=1, keepdims=True)
        return np.where(spoken, vectors @ self.weights.T + self.biases, 0)


def stack_vectors(vectors: Iterable[np.ndarray], most: int) -> np.ndarray:
    """The vectors as the rows of a matrix, with no second copy. Rows not filled take no memory."""
    matrix, count = np.zeros((0, 0), np.float32), 0
    for vector in vectors:
        if not count:
            matrix = np.empty((most, len(vector)), np.float32)
        matrix[count] = vector
        count += 1
    return matrix[:count]


def centre(vectors: np.ndarray) -> np.ndarray:
    """Subtract the mean in place, and return it.

    With a free bias this changes no score, and it keeps float32 products accurate.
    """
    mean = vectors.mean(axis=0)  # Its rounding does not matter, as long as the bias uses the same.
    vectors -= mean
    return mean
