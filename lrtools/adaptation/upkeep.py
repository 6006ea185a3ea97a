"""Bringing up to date what a model holds beside its classifiers and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lrtools.adaptation.examples import Examples
from lrtools.adaptation.hearing import Heard
from lrtools.adaptation.outcome import Outcome
from lrtools.answers.model import ModelContents, TrainingRecordings
from lrtools.corpora.digests import recording_digests
from lrtools.scores.unknown import mean_posteriors
from lrtools.subsystem.open_set import OpenSet
from lrtools.subsystem.stand_ins import StandIns
from lrtools.training.entries import Entry

_STAND_INS_PER_LANGUAGE = 20
_NO_FORECAST = "the model was adapted; measure it with evaluate, on clips that adapt did not read"


def stand_ins_with_new(old: StandIns | None, examples: Examples, seed: int) -> StandIns | None:
    """So that a language that is added later is told from these too."""
    rows = np.flatnonzero(examples.labels >= examples.num_old_classes)
    if not old or not len(rows):
        return old
    rows = rows[np.argsort(examples.folds[rows], kind="stable")]
    count = _STAND_INS_PER_LANGUAGE * len(examples.new_classes)
    vectors = examples.joined(old.subsystems)[rows]
    return old.with_more(vectors, examples.labels[rows].tolist(), count, seed)


def open_set_with_new(
    model: ModelContents,
    classes: list[str],
    trust: float,
    entries: Sequence[Entry],
    heard: Mapping[str, Heard],
) -> OpenSet | None:
    """With profiles of the new languages, or their speech would be taken for none of these."""
    if not model.open_set:
        return None
    profiles = list(model.open_set.profiles)
    if new_languages := classes[len(model.calibration.languages) :]:
        own = [entry for entry in entries if entry.language in new_languages and not entry.copy]
        labels = np.array([new_languages.index(entry.language) for entry in own])
        for number, old in enumerate(profiles):
            posteriors = np.array([heard[entry.key].posteriors[number] for entry in own])
            rows = np.vstack([old, mean_posteriors(posteriors, labels)])
            profiles[number] = rows[np.argsort(classes)]
    wrong, true = model.open_set.levels
    return replace(model.open_set, profiles=tuple(profiles), levels=(trust * wrong, trust * true))


def with_notes(model: ModelContents, entries: Sequence[Entry], outcome: Outcome) -> ModelContents:
    """What the old model said of itself no longer holds, and `evaluate` must know these clips."""
    known = model.recordings or TrainingRecordings(np.zeros(0, np.int64))
    digests = recording_digests([entry.piece.clip for entry in entries], known.method)
    return replace(
        model,
        expected={"unknown": _NO_FORECAST, "adaptation": outcome},
        recordings=replace(known, digests=np.union1d(known.digests, digests)),
        about={"before adaptation": model.about} if model.about else {},
    )
