"""The Gaussian back end: a mean for each language, and one shared covariance.

One pass finds the means. A second sums the scatter about them, and shards of it can be added.
The covariance is shrunk towards its diagonal, so that it can be inverted even with few vectors.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from lrtools.runtime.threads import one_blas_thread, ordered_map
from lrtools.scores.blocks import Vectors, gram_matrix, in_blocks, project, weighted_sums
from lrtools.scores.moments import Moments, Residuals, balancing_weights

SCATTER_ROWS = 2048
_TILE_COLUMNS = 512


@dataclass(frozen=True)
class LanguageMeans:
    """What the first pass finds."""

    counts: np.ndarray
    weights: np.ndarray  # Of each language's vectors in the covariance
    means: np.ndarray  # languages x dimension
    deviations: np.ndarray  # Of each dimension, within languages

    @classmethod
    def of(cls, vectors: Vectors, labels: np.ndarray, balance: bool) -> "LanguageMeans":
        moments = Moments.by_language(vectors, labels)
        counts = moments.counts
        weights = balancing_weights(counts) if balance else np.ones(len(counts))
        variances = np.average(moments.variances, axis=0, weights=weights * counts)
        # A handful of vectors can show no spread at all, which must not pass for certainty.
        apart = moments.means - np.average(moments.means, axis=0, weights=counts)
        least = np.sqrt(np.mean(apart**2, axis=0) / counts.sum()) + 1e-6 * np.abs(apart).max()
        return cls(counts, weights, moments.means, np.maximum(np.sqrt(variances), least + 1e-30))

    @property
    def centre(self) -> np.ndarray:
        return np.average(self.means, axis=0, weights=self.counts)

    @property
    def standardised(self) -> np.ndarray:
        return (self.means - self.centre) / self.deviations

    def residuals(self, vectors: Vectors, labels: np.ndarray) -> Residuals:
        """Scaled so that their covariance has ones on its diagonal."""
        scales = np.sqrt(self.weights)[:, None] / self.deviations
        return Residuals(vectors, labels, self.means, scales)

    def discriminants(self, solved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights and biases, from the inverse covariance times the standardised means."""
        weights = solved / self.deviations
        return weights, -0.5 * np.sum(weights * (self.means + self.centre), axis=1)


@dataclass
class Scatter:
    """What the second pass finds: sums over the residuals r."""

    counts: np.ndarray  # Of each language's vectors
    products: np.ndarray  # Σ r·rᵀ
    fourth_powers: float  # Σ |r|⁴

    @classmethod
    def zeros(cls, num_languages: int, dimension: int) -> "Scatter":
        return cls(np.zeros(num_languages, int), np.zeros((dimension, dimension)), 0.0)

    @classmethod
    def of(cls, residuals: Residuals) -> "Scatter":
        scatter = cls.zeros(*residuals.means.shape)
        np.add.at(scatter.counts, residuals.labels, 1)
        for rows in in_blocks(np.arange(len(residuals.labels)), SCATTER_ROWS):
            block = residuals[rows]
            _add_outer_products(scatter.products, block)
            squared_lengths = np.einsum("ud,ud->u", block, block).astype(np.float64)
            scatter.fourth_powers += float(squared_lengths @ squared_lengths)
        return scatter

    def __iadd__(self, other: "Scatter") -> "Scatter":
        self.counts += other.counts
        self.products += other.products
        self.fourth_powers += other.fourth_powers
        return self


def _add_outer_products(total: np.ndarray, block: np.ndarray) -> None:
    """total += block.T @ block."""

    def add_tile(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        product = block[:, rows].T @ block[:, columns]
        total[rows, columns] += product
        if rows != columns:
            total[columns, rows] += product.T

    sides = [slice(start, start + _TILE_COLUMNS) for start in range(0, len(total), _TILE_COLUMNS)]
    list(ordered_map(add_tile, combinations_with_replacement(sides, 2)))


def _ledoit_wolf(products: np.ndarray, fourth_powers: float, means: LanguageMeans) -> float:
    """The shrinkage of Ledoit and Wolf (2004). `products` may be the residuals' Gram matrix."""
    (num_languages, dimension), count = means.means.shape, means.counts.sum()
    squared_norm = np.einsum("ij,ij->", products, products) / count**2
    noise = (fourth_powers / count - squared_norm) / count
    distance_to_identity = squared_norm - 2 * np.trace(products) / count + dimension
    least = 1 / (count - num_languages + 1)
    return float(np.clip(noise / max(distance_to_identity, 1e-30), least, 1))


def _solve_shrunk(
    products: np.ndarray, count: int, shrinkage: float, rows: np.ndarray
) -> np.ndarray:
    """The rows times the inverse of the shrunk covariance. It overwrites `products`."""
    products *= (1 - shrinkage) / count
    products[np.diag_indices(len(products))] += shrinkage
    with one_blas_thread:
        return np.linalg.solve(products, rows.T).T


def solve_gaussians(
    means: LanguageMeans, scatter: Scatter, shrinkage: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (languages x dimension) and biases that give log-likelihoods. It alters `scatter`."""
    shrinkage = shrinkage or _ledoit_wolf(scatter.products, scatter.fourth_powers, means)
    solved = _solve_shrunk(scatter.products, means.counts.sum(), shrinkage, means.standardised)
    return means.discriminants(solved)


def _solve_from_gram(
    means: LanguageMeans, residuals: Residuals, shrinkage: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """For fewer vectors than dimensions, Woodbury's identity gives a smaller system to solve."""
    count, targets = residuals.shape[0], means.standardised
    gram = gram_matrix(residuals).astype(np.float64)
    shrinkage = shrinkage or _ledoit_wolf(gram, np.sum(gram.diagonal() ** 2), means)
    projections = project(residuals, targets.astype(np.float32))
    explained = weighted_sums(residuals, _solve_shrunk(gram, count, shrinkage, projections.T).T)
    return means.discriminants((targets - (1 - shrinkage) / count * explained) / shrinkage)


def fit_gaussians(
    vectors: Vectors,
    labels: np.ndarray,
    num_languages: int,
    shrinkage: float | None = None,
    balance: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (languages x dimension) and biases that give log-likelihoods."""
    means = LanguageMeans.of(vectors, labels, balance)
    if len(means.counts) != num_languages:
        raise ValueError("a language has no vectors")
    residuals = means.residuals(vectors, labels)
    count, dimension = vectors.shape
    if count < dimension:
        return _solve_from_gram(means, residuals, shrinkage)
    return solve_gaussians(means, Scatter.of(residuals), shrinkage)
