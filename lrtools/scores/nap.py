"""Nuisance attribute projection: the directions along which vectors vary most within languages."""

import numpy as np

from lrtools.scores.blocks import Vectors, add_product, inner_products, read_blocks
from lrtools.scores.moments import Moments, Residuals

SPARE_DIRECTIONS = 16  # They speed up the convergence of the last directions that are wanted.
BASIS_BLOCKS = 5
_MAX_PASSES = 100
_TOLERANCE = 2e-4  # Of an eigenvector's residual, as a share of its eigenvalue
_NEGLIGIBLE = 1e-6  # As a share of the largest eigenvalue


def _times_scatter(residuals: Vectors, directions: np.ndarray) -> np.ndarray:
    """directions @ Σ r·rᵀ, in one pass."""
    images = np.zeros_like(directions)
    for _, block in read_blocks(residuals):
        add_product(images, inner_products(directions, block), block)
    return images


def _new_directions(candidates: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Orthonormal rows for what the candidates add to the span of the basis."""
    candidates = candidates / (np.linalg.norm(candidates, axis=1, keepdims=True) + 1e-30)
    for _ in range(2):  # The second round removes the rounding of the first.
        candidates = candidates - inner_products(candidates, basis) @ basis
        sizes, axes = np.linalg.eigh(inner_products(candidates, candidates))
        is_new = sizes > 1e-4
        candidates = (axes[:, is_new] / np.sqrt(sizes[is_new])).T @ candidates
    return candidates


def nuisance_directions(vectors: Vectors, labels: np.ndarray, rank: int, seed: int) -> np.ndarray:
    """The leading eigenvectors of the within-language scatter, as at most `rank` orthonormal rows.

    Block Lanczos with restarts finds them in passes over the vectors, without forming the scatter.
    """
    residuals = Residuals(vectors, labels, Moments.by_language(vectors, labels).means)
    width, dimension = rank + SPARE_DIRECTIONS, vectors.shape[1]
    basis = images = np.zeros((0, dimension), np.float32)
    start = np.random.default_rng(seed).standard_normal((width, dimension), np.float32)
    added = _new_directions(start, basis)
    for _ in range(_MAX_PASSES):
        basis = np.vstack([basis, added])
        images = np.vstack([images, _times_scatter(residuals, added)])
        values, axes = np.linalg.eigh(inner_products(basis, images))
        values, axes = values[::-1], axes.T[::-1].copy()
        directions = axes[:width] @ basis
        errors = axes[:width] @ images - values[:width, None] * directions
        allowed = _TOLERANCE * values[:width] + _NEGLIGIBLE * values[0]
        is_open = np.linalg.norm(errors, axis=1) > allowed
        if not is_open[:rank].any():
            break
        if len(basis) > (BASIS_BLOCKS - 1) * width:
            basis, images = axes[: 2 * width] @ basis, axes[: 2 * width] @ images
        added = _new_directions(errors[is_open], basis)
    return directions[:rank][values[:rank] > _NEGLIGIBLE * values[0]]
