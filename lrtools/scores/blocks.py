"""Linear algebra on vectors that need not fit in memory, one block of rows at a time.

Work is cut in ways that do not depend on the number of threads, and so neither do the results.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lrtools.runtime.threads import ordered_map

BLOCK_ROWS = 256
BAND_ROWS = 1024  # The vectors that `gram_matrix` holds while the others stream past them
_PANEL_COLUMNS = 4096
_CACHED_BYTES = 8 << 20


class Vectors(Protocol):
    """A matrix with a row per utterance: an array, or something that reads from disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray:
        """A copy of these rows, which the caller may change."""


def in_blocks(rows: np.ndarray, size: int = BLOCK_ROWS) -> list[np.ndarray]:
    """The rows in blocks of nearly equal length, none longer than `size`."""
    return np.array_split(rows, math.ceil(len(rows) / size)) if len(rows) else []


def cached_rows(dimension: int, num_outputs: int) -> int:
    """A block length that stays in the cache, unless each block must add to many output rows."""
    fitting = _CACHED_BYTES // (4 * dimension)
    return min(BLOCK_ROWS, max(fitting, 3 * num_outputs, 1))


def read_blocks(
    vectors: Vectors, size: int = BLOCK_ROWS
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each block's row numbers and values, in order."""
    for rows in in_blocks(np.arange(vectors.shape[0]), size):
        yield rows, vectors[rows]


def _panels(width: int) -> list[slice]:
    return [slice(start, start + _PANEL_COLUMNS) for start in range(0, width, _PANEL_COLUMNS)]


def inner_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right.T, for long rows. Each thread takes a panel of the columns."""
    parts = ordered_map(lambda panel: left[:, panel] @ right[:, panel].T, _panels(left.shape[1]))
    total = next(parts)
    for part in parts:
        total += part
    return total


def add_product(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """total += left @ right, where `right` has long rows."""

    def add_panel(panel: slice) -> None:
        total[:, panel] += left @ right[:, panel]

    list(ordered_map(add_panel, _panels(total.shape[1])))


def weighted_sums(vectors: Vectors, coefficients: np.ndarray) -> np.ndarray:
    """coefficients.T @ vectors, reading only the vectors that have a coefficient."""
    sums = np.zeros((coefficients.shape[1], vectors.shape[1]), np.float32)
    used = np.flatnonzero(coefficients.any(axis=1))
    for rows in in_blocks(used, cached_rows(vectors.shape[1], len(sums))):
        add_product(sums, coefficients[rows].T.astype(np.float32), vectors[rows])
    return sums


def project(vectors: Vectors, directions: np.ndarray) -> np.ndarray:
    """vectors @ directions.T."""
    projections = np.empty((vectors.shape[0], len(directions)), np.float32)
    for rows, block in read_blocks(vectors):
        projections[rows] = inner_products(block, directions)
    return projections


def gram_matrix(vectors: Vectors) -> np.ndarray:
    """The inner products of all pairs of vectors."""
    count = vectors.shape[0]
    gram = np.empty((count, count), np.float32)
    for rows in in_blocks(np.arange(count), BAND_ROWS):
        band, own = vectors[rows], slice(rows[0], rows[-1] + 1)
        gram[own, own] = inner_products(band, band)
        for start in range(own.stop, count, BAND_ROWS // 2):
            later = slice(start, min(start + BAND_ROWS // 2, count))
            gram[own, later] = inner_products(band, vectors[np.r_[later]])
            gram[later, own] = gram[own, later].T
        del band  # Before the next is read
    return gram


@dataclass(frozen=True)
class Subset:
    source: Vectors
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), self.source.shape[1]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.source[self.rows[rows]]


@dataclass(frozen=True)
class Normalised:
    """Vectors that are centred, and perhaps scaled and projected, as they are read."""

    source: Vectors
    mean: np.ndarray
    scale: np.ndarray | None = None
    nuisance: np.ndarray | None = None  # Orthonormal rows, which are projected out

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        block = self.source[rows]
        block -= self.mean
        if self.scale is not None:
            block *= self.scale
        if self.nuisance is not None:
            add_product(block, -inner_products(block, self.nuisance), self.nuisance)
        return block
