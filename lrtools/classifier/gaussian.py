"""The Gaussian back end: a mean for each language, and one shared covariance."""

import numpy as np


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
    residuals = vectors - (overall + means)[labels]
    unit = np.maximum(residuals.std(axis=0), 1e-6 * np.abs(means).max() + 1e-30)
    residuals /= unit
    count, dimension = residuals.shape
    covariance = residuals.T @ residuals / count
    if shrinkage is None:
        identity = np.eye(dimension)
        noise = (np.mean(np.sum(residuals**2, axis=1) ** 2) - np.sum(covariance**2)) / count
        shrinkage = float(
            np.clip(noise / max(np.sum((covariance - identity) ** 2), 1e-30), 1e-6, 1)
        )
    covariance *= 1 - shrinkage
    covariance[np.diag_indices(dimension)] += shrinkage
    weights = np.linalg.solve(covariance, (means / unit).T).T / unit
    return weights, -np.sum(weights * (0.5 * means + overall), axis=1)
