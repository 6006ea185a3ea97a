"""Multiclass logistic regression with a flat prior, on the scores of one or more systems."""

from collections.abc import Callable

import numpy as np

from lrtools.scores.calibration.llr import log_softmax

Affine = tuple[np.ndarray, np.ndarray]  # weights (systems·languages x languages), and offsets


def flat_prior_weights(labels: np.ndarray) -> np.ndarray:
    """Weights that average 1 and give each language the same total."""
    weights = 1 / np.bincount(labels)[labels]
    return weights / weights.mean()


def minimise_cross_entropy(
    forward: Callable[[np.ndarray], np.ndarray],
    backward: Callable[[np.ndarray], np.ndarray],
    penalise: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    num_positive: int = 0,
) -> np.ndarray:
    """Fit the parameters p of a linear map `forward`, whose transpose is `backward`.

    The penalty is ½ p·penalise(p). The targets allow for one error more than was seen, which
    keeps the scale finite on scores that make none. The first `num_positive` stay at or above 0.
    """
    from scipy.optimize import minimize

    count, num_languages = forward(start).shape
    doubt = 1 / (count + 2)
    targets = np.full((count, num_languages), doubt / (num_languages - 1))
    targets[np.arange(count), labels] = 1 - doubt
    targets *= weights[:, None]

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_posteriors = log_softmax(forward(parameters))
        pull = penalise(parameters)
        loss = 0.5 * parameters @ pull - np.sum(targets * log_posteriors)
        return loss, pull + backward(weights[:, None] * np.exp(log_posteriors) - targets)

    options = {"maxiter": 1000, "ftol": 1e-13, "gtol": 1e-6, "maxcor": 30}
    bounds = [(0 if index < num_positive else None, None) for index in range(len(start))]
    return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def standardise(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Standard scores (utterances x systems x languages), with the mean and spread taken out."""
    mean = np.average(scores, axis=0, weights=weights)
    centred = scores - mean
    spread = np.sqrt(centred.var(axis=2).mean(axis=0))
    spread = np.where(spread > 0, spread, 1)[:, None]
    return centred / spread, mean, spread


def as_affine(scales: np.ndarray, offsets: np.ndarray) -> Affine:
    return np.kron(scales[:, None], np.eye(len(offsets))), offsets


def fit_fusion(
    scores: np.ndarray, labels: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """FoCal's form: one scale per system, and one offset per language."""
    _, num_systems, num_languages = scores.shape
    weights = flat_prior_weights(labels)
    standard, mean, spread = standardise(scores, weights)
    strength = np.repeat([1e-3, penalty], [num_systems, num_languages])
    parameters = minimise_cross_entropy(
        lambda p: p[:num_systems] @ standard + p[num_systems:],
        lambda errors: np.append(np.einsum("ukl,ul->k", standard, errors), errors.sum(axis=0)),
        lambda p: strength * p,
        np.zeros(len(strength)),
        labels,
        weights,
    )
    scales = parameters[:num_systems] / spread[:, 0]
    return scales, parameters[num_systems:] - scales @ mean


def fit_maxent(scores: np.ndarray, labels: np.ndarray, penalty: float) -> Affine:
    """A weight from every score to every language, penalised for leaving `fit_fusion`'s."""
    count, _, num_languages = scores.shape
    weights = flat_prior_weights(labels)
    standard, mean, spread = standardise(scores, weights)
    inputs = standard.reshape(count, -1)
    matrix, offsets = as_affine(*fit_fusion(scores, labels, penalty))
    base = scores.reshape(count, -1) @ matrix + offsets
    inputs = np.hstack([inputs, np.ones((count, 1))])
    # So that all of a language's weights together may move as much as its one offset may
    strength = penalty * inputs.shape[1]
    change = minimise_cross_entropy(
        lambda p: base + inputs @ p.reshape(-1, num_languages),
        lambda errors: (inputs.T @ errors).ravel(),
        lambda p: strength * p,
        np.zeros(inputs.shape[1] * num_languages),
        labels,
        weights,
    ).reshape(-1, num_languages)
    extra = change[:-1] / np.repeat(spread, num_languages, axis=0)
    return matrix + extra, offsets + change[-1] - mean.ravel() @ extra
