"""Learning a linear correction to a model's log-likelihoods, and keeping it only if it helps."""

from dataclasses import dataclass

import numpy as np

from lrtools.adaptation.absent import AbsentTrials, make_absent_trials
from lrtools.adaptation.cues import VectorCue, contrast, novelty, profiles
from lrtools.adaptation.examples import Examples
from lrtools.adaptation.fusion import Fusion, FusionTrials, fit_fusion
from lrtools.scores.calibration.llr import log_softmax
from lrtools.subsystem.stand_ins import StandIns

_LEAST_STANDARD_ERRORS = 1.0  # By which the known languages' log loss must fall


@dataclass(frozen=True)
class Correction:
    """New log-likelihoods are trust · old + profiles @ old + gain · (weights @ x + offsets)."""

    adapted: np.ndarray  # Which classes it is about
    trust: float
    profiles: np.ndarray  # classes x old classes
    weights: dict[int, np.ndarray]  # classes x dimension, by subsystem
    offsets: np.ndarray
    held_out: np.ndarray  # The new log-likelihoods of the examples that are calibrated on


def _profile_scores(examples: Examples, old: np.ndarray, sources: np.ndarray) -> np.ndarray:
    scores = np.zeros((len(old), examples.num_classes))
    for fold in np.unique(examples.folds):
        unseen = examples.folds[sources] == fold
        scores[unseen] = old[unseen] @ profiles(examples, examples.folds != fold).T
    return scores


def _profile_margin(num_classes: int) -> float:
    """Real languages resemble a new one more than shuffled ones do, the more so if they are many.

    The factor was set with 10 and with 36 languages, so that they lost under two points.
    """
    return max(1.0, 0.65 + 0.2 * float(np.log(num_classes)))


def _make_trials(
    examples: Examples, absent: AbsentTrials, cues: list[VectorCue], use_profiles: bool
) -> tuple[FusionTrials, np.ndarray]:
    """The real trials and then the made-up ones, and their folds. The last cue is the profile."""
    real = np.flatnonzero(examples.is_calibrated_on)
    sources = np.append(real, absent.sources)
    old = np.vstack([examples.log_likelihoods[real], absent.log_likelihoods])
    gains = examples.gains[sources]
    scores = [gains[:, None] * np.vstack([cue.held_out[real], cue.of_absent]) for cue in cues]
    scores.append(_profile_scores(examples, old, sources) * use_profiles)
    scores[-1][len(real) :] *= _profile_margin(examples.num_old_classes)
    trials = FusionTrials(
        np.pad(old, [(0, 0), (0, len(examples.new_classes))]),
        np.stack(scores, axis=1),
        gains,
        np.append(examples.labels[real], absent.labels),
        np.arange(len(sources)) >= len(real),
        examples.num_old_classes,
    )
    return trials, examples.folds[sources]


def _cross_validated(trials: FusionTrials, folds: np.ndarray, adapted: np.ndarray) -> np.ndarray:
    result = np.zeros_like(trials.log_likelihoods)
    for fold in np.unique(folds):
        fusion = fit_fusion(trials.select(folds != fold), adapted)
        result[folds == fold] = fusion(trials.select(folds == fold))
    return result


def _helps_known(trials: FusionTrials, fused: np.ndarray) -> bool:
    """Whether known languages' clips get clearly better probabilities, and no fewer are right.

    The absent languages must not pay more for it than these gain.
    """
    rows, columns = trials.labels < trials.num_old_classes, ~trials.is_new
    labels, weights, is_real = trials.labels[rows], trials.weights[rows], ~trials.is_absent[rows]
    before = log_softmax(trials.log_likelihoods[rows][:, columns])
    after = log_softmax(fused[rows][:, columns])
    gains = weights * (after - before)[np.arange(len(labels)), labels]
    standard_error = gains[is_real].std() * np.sqrt(is_real.sum())
    is_clear = gains[is_real].sum() > _LEAST_STANDARD_ERRORS * standard_error
    was_right, is_right = before.argmax(axis=1) == labels, after.argmax(axis=1) == labels
    keeps_accuracy = weights[is_real & is_right].sum() > weights[is_real & was_right].sum() - 1e-9
    return bool(is_clear and keeps_accuracy and gains.sum() > 0)


def _as_correction(
    fusion: Fusion, cues: list[VectorCue], resemblance: np.ndarray, held_out: np.ndarray
) -> Correction:
    weights: dict[int, np.ndarray] = {}
    adapted, offsets = fusion.adapted, fusion.offsets
    for cue, scale in zip(cues, fusion.scales[:-1], strict=True):
        offsets = offsets + scale * adapted * cue.biases
        for number, own in cue.weights.items() if scale else ():
            weights[number] = weights.get(number, 0) + scale * adapted[:, None] * own
    scaled = fusion.scales[-1] * resemblance
    return Correction(adapted, fusion.trust, scaled, weights, offsets, held_out)


def learn_correction(
    examples: Examples, stand_ins: StandIns | None, seed: int
) -> Correction | None:
    """None if there is no new language, and held-out clips do not show a gain."""
    rng, cues = np.random.default_rng(seed), []
    absent = make_absent_trials(examples, rng)
    if examples.vectors and len(np.unique(examples.labels)) > 1:
        cues.append(contrast(examples, absent.sources, rng))
    if stand_ins and len(examples.new_classes):
        cues.append(novelty(examples, absent.sources, stand_ins))
    trials, folds = _make_trials(examples, absent, cues, use_profiles=not stand_ins)

    adapted = np.isin(np.arange(examples.num_classes), examples.labels)
    held_out = _cross_validated(trials, folds, adapted)
    if np.any(adapted & ~trials.is_new) and not _helps_known(trials, held_out):
        adapted = trials.is_new
        if not adapted.any():
            return None
        held_out = _cross_validated(trials, folds, adapted)
    resemblance = profiles(examples, np.ones(len(examples.labels), bool))
    fusion = fit_fusion(trials, adapted)
    return _as_correction(fusion, cues, resemblance, held_out[~trials.is_absent])
