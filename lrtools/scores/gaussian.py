"""The Gaussian back end: a mean for each language, and one shared covariance."""

import numpy as np

from lrtools.scores.svm import gram_matrix


def fit_gaussians(
    vectors: np.ndarray, labels: np.ndarray, num_languages: int, shrinkage: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (languages x dimension) and biases that give log-likelihoods.

    The covariance is shrunk towards its diagonal, so that it can be inverted even with few
    vectors; by default by the Ledoit-Wolf estimate.
    """
    members = labels == np.arange(num_languages)[:, None]
    overall = vectors.mean(axis=0, dtype=np.float64)
    means = np.array([vectors[rows].mean(axis=0, dtype=np.float64) for rows in members]) - overall
    residuals = vectors - (overall + means).astype(vectors.dtype)[labels]
    count, dimension = residuals.shape
    # A handful of vectors can show no spread at all, which must not pass for certainty.
    least = np.sqrt(np.mean(means**2, axis=0) / count) + 1e-6 * np.abs(means).max() + 1e-30
    unit = np.maximum(residuals.std(axis=0), least)
    residuals /= unit
    # The two products have the same spectrum, so the smaller serves.
    scatter = gram_matrix(residuals if dimension > count else residuals.T) / count
    if shrinkage is None:
        square, lengths = np.sum(scatter**2), np.einsum("ud,ud->u", residuals, residuals)
        noise = (np.mean(lengths.astype(np.float64) ** 2) - square) / count
        distance = square - 2 * np.trace(scatter) + dimension
        shrinkage = float(np.clip(noise / max(distance, 1e-30), 1 / (count - num_languages + 1), 1))
    scatter *= 1 - shrinkage
    scatter[np.diag_indices(len(scatter))] += shrinkage
    targets = (means / unit).astype(residuals.dtype)
    if dimension > count:  # Woodbury's identity
        mixture = np.linalg.solve(scatter, residuals @ targets.T).T.astype(residuals.dtype)
        weights = (targets - (1 - shrinkage) / count * mixture @ residuals) / shrinkage / unit
    else:
        weights = np.linalg.solve(scatter, targets.T).T / unit
    return weights, -np.sum(weights * (0.5 * means + overall), axis=1)
