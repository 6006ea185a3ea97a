"""The calibration methods. Each ends as one affine map from stacked scores to log-likelihoods."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from lrtools.scores.calibration.regression import Affine, fit_fusion, fit_maxent
from lrtools.scores.gaussian import fit_gaussians
from lrtools.settings.calibration import CalibrationSettings

NUM_FOLDS = 5


@dataclass(frozen=True)
class Calibration:
    languages: tuple[str, ...]
    groups: tuple[str, ...]  # Empty where one map serves all
    weights: np.ndarray  # maps x systems·languages x languages
    offsets: np.ndarray  # maps x languages

    def __post_init__(self) -> None:
        maps, count = max(len(self.groups), 1), len(self.languages)
        shape = (maps, self.num_systems * count, count)
        if self.weights.shape != shape or self.offsets.shape != (maps, count):
            raise ValueError("the groups, languages and weights differ in number")

    @property
    def num_systems(self) -> int:
        return self.weights.shape[1] // len(self.languages)

    def log_likelihoods(self, scores: np.ndarray, group: np.ndarray) -> np.ndarray:
        """For scores of utterances x systems x languages. No speech (all zero) stays zero."""
        stacked = scores.reshape(len(scores), -1)
        result = np.zeros((len(scores), len(self.languages)))
        spoken = stacked.any(axis=1)
        for index, (weights, offsets) in enumerate(zip(self.weights, self.offsets, strict=True)):
            rows = spoken & (group == index)
            result[rows] = stacked[rows] @ weights + offsets
        return result


def deal_folds(labels: np.ndarray) -> np.ndarray:
    """Cut each language's utterances into runs: neighbours in a list often share a speaker."""
    folds = np.zeros(len(labels), int)
    for language in np.unique(labels):
        rows = np.flatnonzero(labels == language)
        folds[rows] = np.arange(len(rows)) * NUM_FOLDS // len(rows)
    return folds


def _fit_gaussian(
    scores: np.ndarray, labels: np.ndarray, folds: np.ndarray, penalty: float
) -> Affine:
    """Paper A: a Gaussian back end a system, then fusion.

    The fusion learns from back ends that did not see the utterance's fold; their mean is kept.
    """
    _, num_systems, num_languages = scores.shape
    held_out, names = np.empty_like(scores), np.unique(folds)
    matrix = np.zeros((num_systems, num_languages, num_systems, num_languages))
    offsets = np.zeros((num_systems, num_languages))
    for system, fold in product(range(num_systems), names):
        own, rest = scores[:, system], folds != fold
        weights, biases = fit_gaussians(own[rest], labels[rest], num_languages)
        held_out[~rest, system] = own[~rest] @ weights.T + biases
        matrix[system, :, system] += weights.T / len(names)
        offsets[system] += biases / len(names)
    fusion, fusion_offsets = fit_fusion(held_out, labels, penalty)
    return matrix.reshape(len(fusion), -1) @ fusion, offsets.ravel() @ fusion + fusion_offsets


def fit_map(
    scores: np.ndarray, labels: np.ndarray, folds: np.ndarray, settings: CalibrationSettings
) -> Affine:
    if settings.method == "gaussian":
        return _fit_gaussian(scores, labels, folds, settings.penalty)
    fit = fit_maxent if settings.method == "maxent" else fit_fusion
    return fit(scores, labels, settings.penalty)
