"""A fusion whose scales and offsets follow the seconds of speech."""

from collections.abc import Sequence

import numpy as np

from lrtools.scores.calibration.model import Calibration, knot_weights
from lrtools.scores.calibration.regression import (
    flat_prior_weights,
    minimise_cross_entropy,
    standardise,
)

KNOTS = np.array([0.5, 1.5, 4.0, 10.0, 30.0])  # Seconds of speech
MIN_TRIALS_PER_KNOT = 20
_SCALE_STIFFNESS = 2.0
_OFFSET_STIFFNESS = 20.0


def fit_by_duration(
    scores: np.ndarray,
    labels: np.ndarray,
    seconds: np.ndarray,
    languages: Sequence[str],
    penalty: float = 1.0,
) -> Calibration:
    """Logistic regression with a flat prior at every duration; neighbouring knots are tied."""
    _, num_systems, num_languages = scores.shape
    support = knot_weights(KNOTS, seconds).sum(axis=0)
    knots = KNOTS[support >= min(MIN_TRIALS_PER_KNOT, support.max())]
    at_knots, weights = knot_weights(knots, seconds), flat_prior_weights(labels)
    standard, mean, spread = standardise(scores, weights)

    # Some languages have longer clips than others. That is given to the fit, so that it learns
    # nothing from it: a clip's length must not count as evidence of its language.
    mass = at_knots.T @ (weights[:, None] * np.eye(num_languages)[labels]) + 0.5
    log_priors = np.log(at_knots @ mass)

    steps = np.diff(np.eye(len(knots)), axis=0)
    bending, size = steps.T @ steps, np.eye(len(knots))
    scale_penalty = _SCALE_STIFFNESS * bending + 1e-3 * size
    offset_penalty = _OFFSET_STIFFNESS * bending + penalty / len(knots) * size
    num_scales = len(knots) * num_systems

    def unpack(parameters: np.ndarray) -> list[np.ndarray]:
        return [part.reshape(len(knots), -1) for part in np.split(parameters, [num_scales])]

    def forward(parameters: np.ndarray) -> np.ndarray:
        scales, offsets = unpack(parameters)
        return ((at_knots @ scales)[:, None] @ standard)[:, 0] + at_knots @ offsets + log_priors

    def backward(errors: np.ndarray) -> np.ndarray:
        return np.append(at_knots.T @ (standard @ errors[..., None])[..., 0], at_knots.T @ errors)

    def penalise(parameters: np.ndarray) -> np.ndarray:
        scales, offsets = unpack(parameters)
        return np.append(scale_penalty @ scales, offset_penalty @ offsets)

    start = np.zeros(num_scales + len(knots) * num_languages)
    # Held-out scores that know nothing point slightly the wrong way; no scale may flip them.
    best = minimise_cross_entropy(forward, backward, penalise, start, labels, weights, num_scales)
    scales, offsets = unpack(best)
    scales = scales / spread[:, 0]
    return Calibration(tuple(languages), scales, offsets - scales @ mean, knots=knots)
