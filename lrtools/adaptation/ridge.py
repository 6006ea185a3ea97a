"""Ridge regression on few long vectors, with its cross-validation in closed form."""

import numpy as np

from lrtools.scores.blocks import gram_matrix

_PENALTY = 0.3  # For vectors of length 1


class Ridge:
    """The vectors have a length of about 1. `targets` has a row for each."""

    def __init__(self, vectors: np.ndarray, targets: np.ndarray, row_weights: np.ndarray) -> None:
        gram = gram_matrix(vectors) + 1  # The constant is an input of 1, whose weight is the bias.
        self._targets = targets
        self._inverse = np.linalg.inv(gram + np.diag(_PENALTY / row_weights))
        self._coefficients = self._inverse @ targets
        self.weights = self._coefficients.T.astype(np.float32) @ vectors  # targets x dimension
        self.biases = self._coefficients.sum(axis=0)

    def held_out(self, folds: np.ndarray) -> np.ndarray:
        """Each vector's scores, from a fit that saw none of its fold."""
        errors = np.zeros_like(self._coefficients)
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            block = self._inverse[np.ix_(rows, rows)]
            errors[rows] = np.linalg.solve(block, self._coefficients[rows])
        return self._targets - errors
