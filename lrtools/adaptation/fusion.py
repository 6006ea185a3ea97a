"""How much each cue counts beside the model's own log-likelihoods."""

from dataclasses import dataclass, replace

import numpy as np

from lrtools.scores.calibration.regression import minimise_cross_entropy

_DISTRUST_PENALTY, _CUE_PENALTY = 10.0, 0.1
_GROUP_PENALTY, _OFFSET_PENALTY = 0.01, 5.0
_LEAST_TRUST = 0.05
_MOST_LOSS = 0.01  # Of accuracy in the absent languages
_OFFSET_STEPS = np.arange(0, 30, 0.1)


@dataclass(frozen=True)
class FusionTrials:
    log_likelihoods: np.ndarray  # trials x classes; 0, which is their mean, for a new class
    cues: np.ndarray  # trials x cues x classes
    gains: np.ndarray  # They scale the offsets, as they have the cues.
    labels: np.ndarray
    is_absent: np.ndarray  # Made up, for a language that the corpus lacks
    num_old_classes: int

    def select(self, rows: np.ndarray) -> "FusionTrials":
        return FusionTrials(
            self.log_likelihoods[rows],
            self.cues[rows],
            self.gains[rows],
            self.labels[rows],
            self.is_absent[rows],
            self.num_old_classes,
        )

    @property
    def is_new(self) -> np.ndarray:
        return np.arange(self.log_likelihoods.shape[1]) >= self.num_old_classes

    @property
    def weights(self) -> np.ndarray:
        """A flat prior over the classes, in which a real clip counts about once."""
        weights = 1 / np.bincount(self.labels)[self.labels]
        return weights / weights[~self.is_absent].mean()

    def old_answers(self) -> np.ndarray:
        return self.log_likelihoods[:, : self.num_old_classes].argmax(axis=1)


@dataclass(frozen=True)
class Fusion:
    adapted: np.ndarray  # Which classes it changes
    trust: float  # The scale of the model's own log-likelihoods
    scales: np.ndarray  # One per cue
    offsets: np.ndarray  # One per class

    def __call__(self, trials: FusionTrials) -> np.ndarray:
        added = self.adapted * (self.scales @ trials.cues) + trials.gains[:, None] * self.offsets
        return self.trust * trials.log_likelihoods + added


def _spare_absent(fusion: Fusion, trials: FusionTrials) -> Fusion:
    """Lower the adapted classes until the absent languages lose little to them."""
    absent = trials.select(trials.is_absent)
    if not len(absent.labels):
        return fusion
    least = np.mean(absent.old_answers() == absent.labels) - _MOST_LOSS
    fused, lowering = fusion(absent), absent.gains[:, None] * fusion.adapted
    for step in _OFFSET_STEPS:
        if np.mean((fused - step * lowering).argmax(axis=1) == absent.labels) >= least:
            break
    return replace(fusion, offsets=fusion.offsets - step * fusion.adapted)


def fit_fusion(trials: FusionTrials, adapted: np.ndarray) -> Fusion:
    """Logistic regression that changes only the classes that the mask `adapted` names."""
    is_new, old = trials.is_new, trials.log_likelihoods
    cues = trials.cues * adapted
    spreads = np.sqrt(np.sum(cues**2, axis=(0, 2)) / (len(cues) * adapted.sum())) + 1e-12
    # Only clips of known languages can show that the model is too sure of itself.
    distrusted = -old * np.any(adapted & ~is_new)
    features = np.concatenate([distrusted[:, None], cues / spreads[:, None]], axis=1)
    num_scales = features.shape[1]
    # The known languages share one offset and the new ones another; each adds a small one to it.
    patterns = np.vstack([adapted & ~is_new, adapted & is_new, np.eye(len(adapted))[adapted]])
    penalties = np.repeat(
        [_DISTRUST_PENALTY, _CUE_PENALTY, _GROUP_PENALTY, _OFFSET_PENALTY],
        [1, len(spreads), 2, adapted.sum()],
    )

    def forward(parameters: np.ndarray) -> np.ndarray:
        offsets = parameters[num_scales:] @ patterns
        return old + parameters[:num_scales] @ features + trials.gains[:, None] * offsets

    def backward(errors: np.ndarray) -> np.ndarray:
        return np.append(
            np.einsum("ukl,ul->k", features, errors), patterns @ (trials.gains @ errors)
        )

    start = np.zeros(len(penalties))
    best = minimise_cross_entropy(
        forward, backward, penalties.__mul__, start, trials.labels, trials.weights, num_scales
    )
    trust = max(1 - best[0], _LEAST_TRUST)
    fusion = Fusion(adapted, trust, best[1:num_scales] / spreads, best[num_scales:] @ patterns)
    return _spare_absent(fusion, trials)
