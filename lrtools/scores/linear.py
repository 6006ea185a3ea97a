"""One linear scorer per language."""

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

    def score(self, vectors: np.ndarray) -> np.ndarray:
        """Utterances x languages."""
        return vectors @ self.weights.T + self.biases
