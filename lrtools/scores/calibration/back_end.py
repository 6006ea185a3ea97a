"""The calibration methods. Each gives an affine map from stacked scores to log-likelihoods."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from lrtools.scores.calibration.model import Calibration, split_weights
from lrtools.scores.calibration.regression import Affine, as_affine, fit_fusion, fit_maxent
from lrtools.scores.gaussian import fit_gaussians
from lrtools.settings.calibration import CalibrationSettings

NUM_FOLDS = 5


def split_into_folds(labels: np.ndarray) -> np.ndarray:
    """Cut each language's utterances into runs: neighbours in a list often share a speaker."""
    folds = np.zeros(len(labels), int)
    for language in np.unique(labels):
        rows = np.flatnonzero(labels == language)
        folds[rows] = np.arange(len(rows)) * NUM_FOLDS // len(rows)
    return folds


def _fit_gaussian(
    scores: np.ndarray, labels: np.ndarray, folds: np.ndarray, penalty: float
) -> Affine:
    """You et al. (2011): a Gaussian back end per system, then fusion by logistic regression.

    The fusion learns from back ends that did not see the utterance's fold; their mean is kept.
    The paper's logistic stage per system is part of the fusion, which has the same scale and
    offsets to choose.
    """
    _, num_systems, num_languages = scores.shape
    fold_names = np.unique(folds)
    held_out = np.empty_like(scores)
    back_ends = np.zeros((num_systems, num_languages, num_languages))
    offsets = np.zeros((num_systems, num_languages))
    for system, fold in product(range(num_systems), fold_names):
        own, unseen = scores[:, system], folds == fold
        weights, biases = fit_gaussians(own[~unseen], labels[~unseen], num_languages)
        held_out[unseen, system] = own[unseen] @ weights.T + biases
        back_ends[system] += weights.T / len(fold_names)
        offsets[system] += biases / len(fold_names)
    scales, fusion_offsets = fit_fusion(held_out, labels, penalty)
    return np.vstack(scales[:, None, None] * back_ends), scales @ offsets + fusion_offsets


def _fit_map(
    scores: np.ndarray, labels: np.ndarray, folds: np.ndarray, settings: CalibrationSettings
) -> Affine:
    if settings.method == "gaussian":
        return _fit_gaussian(scores, labels, folds, settings.penalty)
    if settings.method == "maxent":
        return fit_maxent(scores, labels, settings.penalty)
    return as_affine(*fit_fusion(scores, labels, settings.penalty))


def fit_calibration(
    scores: np.ndarray,
    labels: np.ndarray,
    languages: Sequence[str],
    settings: CalibrationSettings | None = None,
    groups: Sequence[str] | np.ndarray | None = None,
    folds: np.ndarray | None = None,
) -> Calibration:
    """One map, or one per group, for scores of utterances x systems x languages.

    A label is the number of the true language. Every language must be in every group.
    """
    if groups is None:
        names, members = [], [np.ones(len(labels), bool)]
    else:
        names = np.unique(groups).tolist()
        members = [np.asarray(groups) == name for name in names]
    maps = []
    for rows in members:
        own_folds = split_into_folds(labels[rows]) if folds is None else folds[rows]
        maps.append(
            _fit_map(scores[rows], labels[rows], own_folds, settings or CalibrationSettings())
        )
    scales, matrices = split_weights(np.array([weights for weights, _ in maps]))
    offsets = np.array([offsets for _, offsets in maps])
    return Calibration(tuple(languages), scales, offsets, matrices, tuple(names))
