"""Each language's mean, and what is left of the vectors without it."""

from dataclasses import dataclass

import numpy as np

from lrtools.scores.blocks import Vectors, cached_rows, read_blocks


@dataclass(frozen=True)
class Moments:
    counts: np.ndarray  # Of each language's vectors
    means: np.ndarray  # languages x dimension
    variances: np.ndarray  # languages x dimension

    @classmethod
    def by_language(cls, vectors: Vectors, labels: np.ndarray) -> "Moments":
        """`labels` are numbers from 0, and each of them must occur."""
        _, first_rows, counts = np.unique(labels, return_index=True, return_counts=True)
        origins = vectors[first_rows]  # Sums about a nearby point lose no precision.
        sums, squares = np.zeros(origins.shape), np.zeros(origins.shape)
        for rows, block in read_blocks(vectors, cached_rows(vectors.shape[1], len(counts))):
            present = np.unique(labels[rows])
            for language in present:
                own = block if len(present) == 1 else block[labels[rows] == language]
                own -= origins[language]
                sums[language] += own.sum(axis=0)
                squares[language] += np.einsum("ud,ud->d", own, own)
        shifts = sums / counts[:, None]
        return cls(counts, origins + shifts, np.maximum(squares / counts[:, None] - shifts**2, 0))


def mean_and_variance(vectors: Vectors) -> tuple[np.ndarray, np.ndarray]:
    """Of all the vectors together."""
    moments = Moments.by_language(vectors, np.zeros(vectors.shape[0], int))
    return moments.means[0].astype(np.float32), moments.variances[0]


def balancing_weights(counts: np.ndarray) -> np.ndarray:
    """A weight for each language's vectors, so that all languages have the same total."""
    return counts.mean() / counts


@dataclass(frozen=True)
class Residuals:
    """Vectors less their languages' means, and perhaps scaled, as they are read."""

    source: Vectors
    labels: np.ndarray
    means: np.ndarray  # languages x dimension
    scales: np.ndarray | None = None  # languages x dimension

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        block, labels = self.source[rows], self.labels[rows]
        block -= self.means.astype(block.dtype)[labels]
        if self.scales is not None:
            block *= self.scales.astype(block.dtype)[labels]
        return block
