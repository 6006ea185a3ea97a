"""From log-likelihoods to an answer."""

import math
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from lrtools.answers.model import OTHER, ModelContents
from lrtools.answers.options import AnswerOptions
from lrtools.errors import LrtoolsError, name_some
from lrtools.languages import find_language
from lrtools.scores.calibration.llr import log_softmax


@dataclass(frozen=True)
class Identification:
    """`language` is None unless the `status` is `ok`."""

    language: str | None
    probabilities: dict[str, float]  # Most probable first; empty for no speech
    speech_seconds: float
    _: KW_ONLY
    name: str | None = None  # The language in English, if the model has names
    path: str | None = field(default=None, compare=False)  # None for audio in memory
    error: str | None = None  # Why the audio could not be read

    @property
    def status(self) -> str:
        """`ok`, `no speech`, `none of these` or `error`."""
        if self.error:
            return "error"
        if self.language:
            return "ok"
        return "none of these" if self.probabilities else "no speech"

    def to_dict(self) -> dict[str, Any]:
        """The object that `lrtools identify --json` prints."""
        fields: dict[str, Any] = {"path": self.path and _as_unicode(self.path)}
        if isinstance(self, Segment):
            fields |= {"start": self.start, "end": self.end}
        fields["language"] = self.language
        if self.name:
            fields["name"] = self.name
        fields |= {
            "probabilities": dict(self.probabilities),
            "speech_seconds": self.speech_seconds,
            "status": self.status,
        }
        if self.error:
            fields["error"] = _as_unicode(self.error)
        return fields


@dataclass(frozen=True)
class Segment(Identification):
    start: float  # Seconds from the start of the recording
    end: float


def _as_unicode(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot carry."""
    return text.encode(errors="backslashreplace").decode()


def _log_priors(classes: list[str], given: Mapping[str, float]) -> np.ndarray:
    """The classes that are not named share equally what the named ones leave of 1."""
    num_unnamed = len(classes) - len(given)
    remainder = 1 - sum(given.values())
    are_valid = all(0 <= prior < math.inf for prior in given.values())
    if not are_valid or (num_unnamed and remainder < -1e-9):
        raise LrtoolsError(
            "priors must not be negative, and may sum to over 1 only if every language has one"
        )
    share = max(remainder, 0) / max(num_unnamed, 1)
    priors = np.array([given.get(name, share) for name in classes])
    if not priors.any():
        raise LrtoolsError("all the priors are 0; give at least one language a prior above 0")
    with np.errstate(divide="ignore"):
        return np.log(priors)


def _find_class(name: str, classes: Collection[str]) -> str:
    """The model's own label for a name, such as `deu` for `de`."""
    if name in classes:
        return name
    if known := find_language(name, classes):
        return known
    raise LrtoolsError(f"'{name}' is not among the languages; use {name_some(classes, 200)}")


class Decider:
    """The caller's choice of languages, priors and threshold."""

    def __init__(self, model: ModelContents, options: AnswerOptions) -> None:
        classes, languages, priors = model.classes, options.languages, options.priors or {}
        chosen = {_find_class(name, classes) for name in languages} if languages else set(classes)
        self._columns = [index for index, name in enumerate(classes) if name in chosen]
        self.names = [classes[index] for index in self._columns]
        given = {_find_class(name, self.names): prior for name, prior in priors.items()}
        self.log_priors = _log_priors(self.names, given)
        self._no_answer = OTHER if model.has_other else None
        self._english_names = model.language_names
        self._min_probability = options.min_probability

    def select(self, log_likelihoods: np.ndarray) -> np.ndarray:
        return log_likelihoods[..., self._columns]

    def __call__(self, log_likelihoods: np.ndarray, speech_seconds: float) -> Identification:
        if not speech_seconds:
            return Identification(None, {}, 0.0)
        probabilities = np.exp(log_softmax(self.select(log_likelihoods) + self.log_priors))
        order = np.argsort(-probabilities, kind="stable").tolist()
        ranked = {self.names[index]: float(probabilities[index]) for index in order}
        top = self.names[order[0]]
        if top == self._no_answer or ranked[top] < self._min_probability:
            return Identification(None, ranked, speech_seconds)
        return Identification(top, ranked, speech_seconds, name=self._english_names.get(top))
