"""Products with the Gram matrix K: either it is stored, or the vectors are read in every pass."""

from typing import Protocol

import numpy as np

from lrtools.scores.blocks import (
    Subset,
    Vectors,
    add_product,
    gram_matrix,
    inner_products,
    project,
    weighted_sums,
)


class Kernel(Protocol):
    """Follows coefficients (vectors x problems) that change one block of rows at a time."""

    tolerance: float  # The relative gap to stop at
    patience: int  # About how many passes cost as much as finishing on working sets

    def restart(self, coefficients: np.ndarray) -> None:
        """Follow these coefficients from now on."""

    def visit(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """K[rows, rows], and K[rows] @ coefficients."""

    def update(self, change: np.ndarray) -> None:
        """Learn that the coefficients of the rows last visited have changed by this much."""

    def projections(self) -> np.ndarray:
        """K @ coefficients."""

    def reduced_gram(self, rows: np.ndarray, mixtures: np.ndarray) -> np.ndarray:
        """The Gram matrix of these rows, followed by the sums `mixtures.T @ vectors`."""


def _bordered(gram: np.ndarray, border: np.ndarray, corner: np.ndarray) -> np.ndarray:
    return np.block([[gram, border], [border.T, corner.astype(np.float64)]])


class StoredKernel:
    """Time and memory grow with the square of the vectors, but a pass is cheap."""

    tolerance = 1e-4
    patience = 60

    def __init__(self, vectors: Vectors) -> None:
        self._gram = gram_matrix(vectors)

    def restart(self, coefficients: np.ndarray) -> None:
        self._coefficients = coefficients

    def visit(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        band = self._gram[rows]
        return band[:, rows], inner_products(band, self._coefficients.T)

    def update(self, change: np.ndarray) -> None:
        """The caller has changed the coefficients in place, and nothing else depends on them."""

    def projections(self) -> np.ndarray:
        return project(self._gram, self._coefficients.T)

    def reduced_gram(self, rows: np.ndarray, mixtures: np.ndarray) -> np.ndarray:
        products = weighted_sums(self._gram, mixtures)
        return _bordered(self._gram[np.ix_(rows, rows)], products[:, rows].T, products @ mixtures)


class StreamedKernel:
    """Keeps the weights Σ c·x in place of K. A pass takes time in proportion to the vectors."""

    tolerance = 5e-4
    patience = 20

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    def restart(self, coefficients: np.ndarray) -> None:
        self._weights = weighted_sums(self._vectors, coefficients)

    def visit(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._block = block = self._vectors[rows]
        return inner_products(block, block), inner_products(block, self._weights)

    def update(self, change: np.ndarray) -> None:
        add_product(self._weights, change.T, self._block)
        del self._block

    def projections(self) -> np.ndarray:
        return project(self._vectors, self._weights)

    def reduced_gram(self, rows: np.ndarray, mixtures: np.ndarray) -> np.ndarray:
        sums, own = weighted_sums(self._vectors, mixtures), Subset(self._vectors, rows)
        return _bordered(gram_matrix(own), project(own, sums), sums @ sums.T)
