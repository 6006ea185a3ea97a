"""Training the classifiers, and scoring every entry with one that did not see its fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lrtools.formats.record import Lineage
from lrtools.formats.scores import read_scores
from lrtools.jobs.runner import Runner
from lrtools.jobs.task import Call
from lrtools.stages.classifier import train_classifier
from lrtools.stages.scores import score
from lrtools.training.entries import Entry
from lrtools.training.needs import Needs
from lrtools.training.subsystems import SubsystemPlan
from lrtools.training.work_dir import update_list


@dataclass(frozen=True)
class HeldOut:
    entries: Sequence[Entry]
    classes: tuple[str, ...]
    scores: np.ndarray  # entries x classifiers x classes
    lineages: list[Lineage]  # Of each classifier's scores


def _scores_path(classifier: Path, fold: int) -> str:
    return str(classifier.with_name(f"held_out{classifier.suffix}.{fold}.tsv"))


def train_classifiers(
    runner: Runner,
    entries: Sequence[Entry],
    subsystems: Sequence[SubsystemPlan],
    vectors: Sequence[Mapping[str, str]],
    labels: Path,
    needs: Needs,
) -> None:
    """`vectors` has the lines of an scp for each subsystem."""
    taught = [one for one in entries if one.is_trained_on]
    utt2lang = update_list(labels / "utt2lang", {one.key: one.language for one in taught})
    utt2fold = update_list(labels / "utt2fold", {one.key: one.fold for one in taught})
    training, scoring = [], []
    for subsystem, locations in zip(subsystems, vectors, strict=True):
        own = {one.key: locations[one.key] for one in taught}
        index = update_list(subsystem.folder / "vectors.scp", own)
        for path, settings in subsystem.classifiers.items():
            arguments = index, utt2lang, str(path), settings, utt2fold
            training.append(Call.of(train_classifier, *arguments))
        for fold in sorted({one.fold for one in entries}):
            own = {one.key: locations[one.key] for one in entries if one.fold == fold}
            index = update_list(subsystem.folder / f"held_out.{fold}.scp", own)
            for path in subsystem.classifiers:
                scoring.append(Call.of(score, f"{path}.{fold}", index, _scores_path(path, fold)))
    runner.run("classifiers", training, needs.classifier_memory)
    runner.run("held-out scores", scoring, needs.shard_memory, are_shards=True)


def read_held_out(entries: Sequence[Entry], subsystems: Sequence[SubsystemPlan]) -> HeldOut:
    classes = tuple(sorted({entry.language for entry in entries}))
    classifiers = [path for subsystem in subsystems for path in subsystem.classifiers]
    scores = np.zeros((len(entries), len(classifiers), len(classes)), np.float32)
    folds, lineages = np.array([entry.fold for entry in entries]), {}
    for fold in np.unique(folds).tolist():
        rows = np.flatnonzero(folds == fold)
        keys = [entries[row].key for row in rows.tolist()]
        for column, path in enumerate(classifiers):
            table = read_scores(_scores_path(path, fold))
            scores[rows, column] = table.select(keys, classes, path)
            lineages[path] = table.lineage | {"classifier": None}  # Each fold has its own.
    return HeldOut(entries, classes, scores, list(lineages.values()))
