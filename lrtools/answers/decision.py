"""From log-likelihoods to an answer."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from lrtools.answers.model import OTHER, ModelContents
from lrtools.errors import LrtoolsError, name_some
from lrtools.scores.calibration.llr import log_softmax


@dataclass(frozen=True)
class Identification:
    """`language` is None for no speech, and for none of the languages; `status` says which."""

    language: str | None
    probabilities: dict[str, float]  # Most probable first; empty for no speech
    speech_seconds: float

    @property
    def status(self) -> str:
        """`ok`, `no speech` or `none of these`."""
        return "ok" if self.language else "none of these" if self.probabilities else "no speech"


@dataclass(frozen=True)
class Segment(Identification):
    start: float  # Seconds from the start of the recording
    end: float


def _priors(classes: list[str], given: Mapping[str, float]) -> np.ndarray:
    """The classes that are not named share equally what the named ones leave of 1."""
    rest, left = [name for name in classes if name not in given], 1 - sum(given.values())
    if not all(0 <= prior < math.inf for prior in given.values()) or (rest and left < -1e-9):
        raise LrtoolsError("priors must not be negative, nor sum to over 1 unless all are given")
    priors = np.array([given.get(name, max(left, 0) / max(len(rest), 1)) for name in classes])
    if not priors.any():
        raise LrtoolsError("all the priors are 0; give one language a chance")
    return priors


class Decider:
    """The caller's choice of languages, priors and threshold."""

    def __init__(
        self,
        model: ModelContents,
        languages: Iterable[str] | None = None,
        priors: Mapping[str, float] | None = None,
        min_probability: float = 0.0,
    ) -> None:
        spelt = {name.casefold(): name for name in model.classes}

        def known(name: str, choices: Collection[str]) -> str:
            if spelt.get(name.casefold()) not in choices:
                raise LrtoolsError(
                    f"'{name}' is not among the languages; use {name_some(choices, 200)}"
                )
            return spelt[name.casefold()]

        classes = model.classes
        chosen = {known(name, classes) for name in languages} if languages else set(classes)
        self._columns = [index for index, name in enumerate(classes) if name in chosen]
        self.names = [classes[index] for index in self._columns]
        weights = _priors(self.names, {known(n, self.names): p for n, p in (priors or {}).items()})
        self.log_priors = np.log(weights, np.full(len(weights), -np.inf), where=weights > 0)
        self._no_answer = OTHER if model.has_other else None
        self._min_probability = min_probability

    def select(self, log_likelihoods: np.ndarray) -> np.ndarray:
        return log_likelihoods[..., self._columns]

    def __call__(self, log_likelihoods: np.ndarray, speech_seconds: float) -> Identification:
        if not speech_seconds:
            return Identification(None, {}, 0.0)
        probabilities = np.exp(log_softmax(self.select(log_likelihoods) + self.log_priors))
        order = np.argsort(-probabilities, kind="stable").tolist()
        ranked = {self.names[index]: float(probabilities[index]) for index in order}
        top = self.names[order[0]]
        is_answer = top != self._no_answer and ranked[top] >= self._min_probability
        return Identification(top if is_answer else None, ranked, speech_seconds)
