"""The jobs of transform training. They share nothing but the files in a work folder."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.lists import read_languages
from lrtools.formats.model_file import Stored, read_model, write_model
from lrtools.formats.record import Record
from lrtools.formats.table import Entry, Table
from lrtools.formats.table_writer import write_table
from lrtools.formats.ubm import read_ubm
from lrtools.formats.vector_store import VectorStore, store_vectors
from lrtools.runtime.memory import require_memory
from lrtools.runtime.processes import map_each, map_in_batches
from lrtools.settings.classifier import SvmSettings, TransformSettings
from lrtools.stages.classifier import classifier_needs
from lrtools.stages.inputs import (
    entry_bytes,
    features_for,
    joint_lineage,
    labelled_entries,
    noting_keys,
    number_languages,
)
from lrtools.transform.descent import Iteration, Speech, Trainer
from lrtools.transform.model import activations
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.posteriors import Aligner

log = logging.getLogger(__name__)

_RECORD = Record("train-feat-transform")


@dataclass(frozen=True)
class Plan:
    ubm: str
    feats: str
    utt2lang: str
    dev_feats: str
    dev_key: str
    settings: TransformSettings


@dataclass(frozen=True)
class Labels:
    """The utterances in use, in the order of their tables."""

    languages: tuple[str, ...]
    train: np.ndarray
    dev: np.ndarray


@dataclass(frozen=True)
class Result:
    state: Iteration
    dev_scores: np.ndarray


class JobHost:
    """Works in processes where that is quicker, and keeps the supervectors in a temporary file."""

    map_each = staticmethod(map_each)
    map_in_batches = staticmethod(map_in_batches)

    def store(self, vectors: Iterable[np.ndarray]) -> AbstractContextManager[VectorStore]:
        return store_vectors((vector, None) for vector in vectors)


def write_plan(work: Path, plan: Plan) -> None:
    write_model(work / "plan", "transform-plan", plan, _RECORD)


def read_labels(work: Path) -> Stored[Labels]:
    return read_model(work / "labels", "transform-labels", Labels)


def read_result(work: Path, iteration: int, language: int) -> Result:
    return read_model(work / f"{iteration}.{language + 1}.state", "transform-state", Result).model


def _cache_activations(
    ubm: Stored[Gmm], entries: Iterator[Entry], path: Path, threshold: float
) -> list[str]:
    """Compute h, once for all languages and iterations. Returns the keys."""
    aligner = Aligner(ubm.model)
    keys: list[str] = []

    def of_one(entry: Entry) -> Entry:
        return entry[0], activations(entry[1], aligner, threshold)

    found = map_each(of_one, noting_keys(entries, keys), entry_bytes)
    write_table(f"ark:{path}", found, _RECORD)
    return keys


def _speech(feats: str, cache: Path) -> Iterator[Speech]:
    """The cached utterances, which are some of those in `feats`, in the same order."""
    features = Table(feats).matrices()
    for key, triples in Table(f"ark:{cache}").matrices():
        frames = next((frames for other, frames in features if other == key), None)
        if frames is None:
            raise LrtoolsError(f"{feats} changed during training; run train-feat-transform again")
        yield frames, triples


def _prepare(work: Path, plan: Plan, ubm: Stored[Gmm]) -> None:
    if ubm.model.whitening:
        raise LrtoolsError(
            f"{ubm.name} whitens its frames, which the feature transform does not support; "
            "train a UBM without whitening"
        )
    feats, dev_feats = Table(plan.feats), Table(plan.dev_feats)
    lineage = joint_lineage(ubm, feats, dev_feats)
    key, dev_key = read_languages(plan.utt2lang), read_languages(plan.dev_key)
    count = min(len(key), feats.length or len(key))
    dimension, num_languages = ubm.model.means.size, len(set(key.values()))
    memory, _ = classifier_needs(count, dimension, num_languages, 0, SvmSettings())
    require_memory(memory, f"{count} supervectors of {dimension} values")

    entries = labelled_entries(features_for(ubm, feats), plan.feats, key, plan.utt2lang)
    keys = _cache_activations(ubm, entries, work / "train_h.ark", plan.settings.threshold)
    languages, labels = number_languages(keys, key, plan.utt2lang)

    if unknown := sorted(set(dev_key.values()) - set(languages)):
        log.warning("the dev EER leaves out the languages %s", ", ".join(unknown))
    in_set = {utterance: name for utterance, name in dev_key.items() if name in languages}
    entries = (entry for entry in features_for(ubm, dev_feats) if entry[0] in in_set)
    keys = _cache_activations(ubm, entries, work / "dev_h.ark", plan.settings.threshold)
    if (missing := sorted(in_set.keys() - set(keys))) or not keys:
        raise LrtoolsError(
            f"{plan.dev_feats} lacks {name_some(missing) if keys else 'every utterance'} of "
            f"{plan.dev_key}; use files that belong together"
        )
    dev = np.array([languages.index(in_set[utterance]) for utterance in keys])
    record = Record(_RECORD.made_by, None, lineage)
    write_model(work / "labels", "transform-labels", Labels(languages, labels, dev), record)


def run_job(work: Path, iteration: int, language: int) -> None:
    """Iteration 0 starts all the languages; a later one advances `language` (from 0) alone."""
    plan = read_model(work / "plan", "transform-plan", Plan).model
    ubm = read_ubm(plan.ubm)
    if iteration == 0:
        _prepare(work, plan, ubm)
    labels = read_labels(work).model
    trainer = Trainer(
        ubm.model,
        plan.settings,
        labels.languages,
        labels.train,
        lambda: _speech(plan.feats, work / "train_h.ark"),
        JobHost(),
    )
    if iteration == 0:
        states = dict(enumerate(trainer.start()))
    else:
        states = {language: trainer.step(read_result(work, iteration - 1, language).state)}

    scores = trainer.scores(list(states.values()), _speech(plan.dev_feats, work / "dev_h.ark"))
    for (index, state), column in zip(states.items(), scores.T, strict=True):
        result = Result(state, np.ascontiguousarray(column))
        write_model(work / f"{iteration}.{index + 1}.state", "transform-state", result, _RECORD)
