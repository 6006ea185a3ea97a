"""Putting a correction into a model, as more rows and one more classifier per subsystem."""

from dataclasses import replace

import msgspec
import numpy as np

from lrtools.adaptation.correction import Correction
from lrtools.answers.model import ModelContents
from lrtools.scores.calibration.model import Calibration
from lrtools.scores.linear import LinearClassifier
from lrtools.subsystem.trained import PooledSubsystem


def duration_gains(
    calibration: Calibration, scores: np.ndarray, seconds: np.ndarray
) -> Calibration:
    """A calibration that only scales one score, as far as this one trusts each length of speech.

    A few clips cannot show how trust grows with length, so a correction follows the model in it.
    Its scale is 1 on average for these clips.
    """
    spreads = np.einsum("mk,ukl->mul", calibration.scales, scores).std(axis=2).mean(axis=1)
    scales = spreads[:, None] + 1e-9
    gains = replace(
        calibration, languages=("",), scales=scales, offsets=np.zeros_like(scales), matrices=None
    )
    return replace(gains, scales=scales / gains_at(gains, seconds).mean())


def gains_at(gains: Calibration, seconds: np.ndarray) -> np.ndarray:
    return gains.log_likelihoods(np.ones((len(seconds), 1, 1)), seconds)[:, 0]


def _with_classes(
    model: ModelContents, classes: tuple[str, ...], mixing: np.ndarray
) -> ModelContents:
    """The model whose log-likelihoods are `mixing` (classes x old classes) times this one's."""

    def mixed(one: LinearClassifier) -> LinearClassifier:
        weights = (mixing @ one.weights).astype(np.float32)
        return LinearClassifier(classes, weights, mixing @ one.biases)

    subsystems = [
        msgspec.structs.replace(one, classifiers=tuple(map(mixed, one.classifiers)))
        for one in model.subsystems
    ]
    old, matrices = model.calibration, None
    if old.matrices is not None:
        old_scores = np.equal.outer(
            classes, model.calibration.languages
        )  # Picks them from among the new
        matrices = np.kron(np.eye(old.num_systems), old_scores) @ old.matrices @ mixing.T
    calibration = replace(old, languages=classes, offsets=old.offsets @ mixing.T, matrices=matrices)
    return replace(model, subsystems=tuple(subsystems), calibration=calibration)


def _with_classifiers(
    model: ModelContents, weights: dict[int, np.ndarray], scales: np.ndarray
) -> ModelContents:
    """One more classifier at the end of each of these subsystems, all with the same scales."""
    subsystems, calibration = list(model.subsystems), model.calibration
    ends = np.cumsum([len(one.classifiers) for one in subsystems])[list(weights)]
    for number, own in weights.items():
        subsystem = subsystems[number]
        assert isinstance(subsystem, PooledSubsystem)
        added = LinearClassifier(
            model.calibration.languages, own.astype(np.float32), np.zeros(len(own))
        )
        classifiers = (*subsystem.classifiers, added)
        subsystems[number] = msgspec.structs.replace(subsystem, classifiers=classifiers)
    matrices = calibration.matrices
    if matrices is not None:
        count = len(model.calibration.languages)
        matrices = np.insert(matrices, np.repeat(ends * count, count), 0, axis=1)
    all_scales = np.insert(calibration.scales, ends, np.tile(scales, len(ends)), axis=1)
    calibration = replace(calibration, scales=all_scales, matrices=matrices)
    return replace(model, subsystems=tuple(subsystems), calibration=calibration)


def corrected(
    model: ModelContents, new_languages: list[str], correction: Correction, gains: Calibration
) -> ModelContents:
    classes = (*model.calibration.languages, *new_languages)
    order = np.argsort(classes) if new_languages else np.arange(len(classes))
    if new_languages:
        # A new language starts from the mean of the old log-likelihoods, which is their zero.
        count = len(model.calibration.languages)
        start = np.vstack([np.eye(count), np.full((len(new_languages), count), 1 / count)])
        mixing = start + correction.profiles / correction.trust
        model = _with_classes(model, tuple(sorted(classes)), mixing[order])

    old, trust = model.calibration, correction.trust
    calibration = replace(
        old,
        scales=trust * old.scales,
        offsets=trust * old.offsets + gains.scales * correction.offsets[order],
        matrices=None if old.matrices is None else trust * old.matrices,
    )
    weights = {number: own[order] for number, own in correction.weights.items()}
    return _with_classifiers(replace(model, calibration=calibration), weights, gains.scales)
