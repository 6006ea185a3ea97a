"""The part of a model that allows for languages that it lacks; see `scores.unknown`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lrtools.scores import unknown
from lrtools.scores.calibration.llr import log_softmax
from lrtools.scores.calibration.model import Calibration
from lrtools.scores.linear import LinearClassifier
from lrtools.subsystem.frames import EncoderSource

BACKGROUND_KIND = "background"
_STANDARD_SECONDS = 4.0


@dataclass(frozen=True)
class Reference:
    """A recogniser of many languages, on the mean of an encoder's rows."""

    frames: EncoderSource
    classifier: LinearClassifier | None = None  # None if the rows are log-probabilities already

    def posteriors(self, vectors: np.ndarray) -> np.ndarray:
        return np.exp(log_softmax(self.classifier.score(vectors) if self.classifier else vectors))


def fused_scores(calibration: Calibration, scores: np.ndarray) -> np.ndarray:
    """The classifiers' scores, fused on one scale whatever the length of the speech."""
    return calibration.log_likelihoods(scores, np.full(len(scores), _STANDARD_SECONDS))


@dataclass(frozen=True)
class OpenSet:
    references: tuple[Reference, ...]
    profiles: tuple[np.ndarray, ...]  # One per reference, with a row per calibrated class
    levels: tuple[float, float]  # The usual `fused_scores` of wrong languages and of true ones
    weights: np.ndarray  # Of the signs that speech is in a known language

    def posteriors(self, frames: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
        """Each reference's posteriors, from its frames of each utterance."""
        return [
            reference.posteriors(np.array([rows.mean(axis=0) for rows in own]))
            for reference, own in zip(self.references, frames, strict=True)
        ]

    def agreements(self, frames: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Utterances x references x classes."""
        pairs = zip(self.posteriors(frames), self.profiles, strict=True)
        return np.stack([unknown.agreements(*pair) for pair in pairs], axis=1)

    def log_odds_of_unknown(self, fused: np.ndarray, agreements: np.ndarray) -> np.ndarray:
        signs = unknown.signs_of_known(fused, self.levels, agreements)
        return unknown.log_odds_of_unknown(signs, self.weights)


@dataclass(frozen=True)
class Background:
    """What lrtools ships for one encoder: a second reference, and the weights to go with it."""

    classifier: LinearClassifier  # Of the decoder's states
    weights: np.ndarray
