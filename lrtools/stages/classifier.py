"""Training a classifier on vectors, and one without each fold for cross-validation."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.file_kinds import refuse_other_kind
from lrtools.formats.files import is_stream
from lrtools.formats.lists import labels_of, read_labels, read_languages
from lrtools.formats.model_file import write_model
from lrtools.formats.record import Lineage, Record
from lrtools.formats.table import Entry, Table
from lrtools.formats.ubm import array_digest
from lrtools.formats.vector_store import store_vectors
from lrtools.runtime.memory import require_memory
from lrtools.runtime.progress import progress
from lrtools.scores.blocks import Subset, Vectors
from lrtools.scores.gaussian import fit_gaussians
from lrtools.scores.linear import LinearClassifier
from lrtools.scores.needs import training_needs
from lrtools.scores.svm import fit_svms
from lrtools.settings.classifier import ClassifierSettings, GaussianSettings, SvmSettings
from lrtools.stages.inputs import labelled_entries, noting_keys, number_languages
from lrtools.stages.scores import CLASSIFIER_KIND

log = logging.getLogger(__name__)

_PROCESS_BYTES = 1e8
_BYTES_PER_KEY, _SECONDS_PER_KEY = 600, 3e-5  # The lists of ids, labels and places
_SHORT_DIMENSION, _MOST_BYTES_HELD = 4096, 256e6


def _is_held_in_memory(count: int, dimension: int) -> bool:
    """For short vectors the system call costs more than the copy, so a small table is read once."""
    return dimension <= _SHORT_DIMENSION and 4 * count * dimension <= _MOST_BYTES_HELD


def classifier_needs(
    count: int, dimension: int, num_languages: int, num_folds: int, settings: ClassifierSettings
) -> tuple[float, float]:
    """Bytes of memory and seconds of CPU time that `train_classifier` needs."""
    memory, seconds = training_needs(count, dimension, num_languages, 1 + num_folds, settings)
    if _is_held_in_memory(count, dimension):
        memory += 4 * count * dimension
    return memory + _PROCESS_BYTES + count * _BYTES_PER_KEY, seconds + count * _SECONDS_PER_KEY


@contextmanager
def open_vectors(table: Table, entries: Iterator[Entry]) -> Iterator[tuple[list[str], Vectors]]:
    """Random access to entries that are being read from the table, and their keys.

    They are sorted by key, so that no result depends on the order of a table or of its shards.
    """
    keys: list[str] = []
    located = ((vector, table.latest_place) for _, vector in noting_keys(entries, keys))
    with store_vectors(located) as store:
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), int)
        is_held = keys and _is_held_in_memory(*store.shape)
        yield sorted(keys), store[order] if is_held else Subset(store, order)


@dataclass(frozen=True)
class TrainingVectors:
    keys: list[str]
    vectors: Vectors
    languages: tuple[str, ...]
    labels: np.ndarray
    lineage: Lineage


@contextmanager
def open_training_vectors(
    vectors: str, utt2lang: str, num_folds: int, settings: ClassifierSettings
) -> Iterator[TrainingVectors]:
    """The vectors that have speech and a language. A job that is too large is refused at once."""
    table, language_of = Table(vectors), read_languages(utt2lang)
    entries = progress(table.vectors(), "vectors", table.length)
    first = next(entries, None)
    if first is None:
        raise LrtoolsError(f"{vectors} is empty; give the whole table")
    count, dimension = min(len(language_of), table.length or len(language_of)), len(first[1])
    num_languages = len(set(language_of.values()))
    memory, _ = classifier_needs(count, dimension, num_languages, num_folds, settings)
    require_memory(memory, f"{count} vectors of {dimension} values")
    labelled = labelled_entries(chain([first], entries), vectors, language_of, utt2lang)
    with open_vectors(table, labelled) as (keys, matrix):
        languages, labels = number_languages(keys, language_of, utt2lang)
        log.info("%d vectors of %d values, %d languages", *matrix.shape, len(languages))
        yield TrainingVectors(keys, matrix, languages, labels, table.lineage)


def write_classifier(
    path: str,
    languages: tuple[str, ...],
    fitted: tuple[np.ndarray, np.ndarray],
    settings: ClassifierSettings,
    lineage: Lineage,
) -> None:
    weights, biases = fitted
    classifier = LinearClassifier(languages, weights.astype(np.float32), biases)
    command = "train-svm" if isinstance(settings, SvmSettings) else "train-gaussian"
    record = Record(command, settings, lineage | {"classifier": array_digest(biases)})
    write_model(path, CLASSIFIER_KIND, classifier, record)


def _fold_outputs(output: str, folds: str, names: Sequence[str]) -> dict[str, str]:
    """Each fold's file, checked before the work."""
    if is_stream(output):
        raise LrtoolsError(f"--folds writes files beside {output}; name a file as the output")
    if with_slash := sorted({name for name in names if "/" in name}):
        raise LrtoolsError(
            f"{folds}: a fold's name becomes part of a file name, so rename {name_some(with_slash)}"
        )
    paths = {name: f"{output}.{name}" for name in sorted(set(names))}
    for path in paths.values():
        refuse_other_kind(path, CLASSIFIER_KIND)
    return paths


def _sets_without_folds(
    data: TrainingVectors, folds: str, paths: Mapping[str, str]
) -> dict[str, np.ndarray]:
    """For each fold's file, which vectors its classifier may see."""
    names = np.array(labels_of(data.keys, folds))
    sets = {}
    for name, path in paths.items():
        sets[path] = names != name
        counts = np.bincount(data.labels[sets[path]], minlength=len(data.languages))
        if lost := [data.languages[label] for label in np.flatnonzero(counts == 0)]:
            raise LrtoolsError(
                f"{folds}: the fold {name} holds all the speech of {name_some(lost)}, which leaves "
                "none to train on; spread each language over two folds or more"
            )
    return sets


def _fit_gaussians_on(
    data: TrainingVectors, is_member: np.ndarray, settings: GaussianSettings
) -> tuple[np.ndarray, np.ndarray]:
    vectors, labels = Subset(data.vectors, np.flatnonzero(is_member)), data.labels[is_member]
    return fit_gaussians(vectors, labels, len(data.languages), settings.shrinkage, settings.balance)


def train_classifier(
    vectors: str, utt2lang: str, output: str, settings: ClassifierSettings, folds: str | None = None
) -> None:
    """With `folds`, also write the classifier that did not see fold F to `output`.F."""
    fold_paths = _fold_outputs(output, folds, list(read_labels(folds).values())) if folds else {}
    with open_training_vectors(vectors, utt2lang, len(fold_paths), settings) as data:
        sets = _sets_without_folds(data, folds, fold_paths) if folds else {}
        sets[output] = np.ones(len(data.keys), bool)
        if isinstance(settings, SvmSettings):
            fitted = fit_svms(data.vectors, data.labels, np.array(list(sets.values())), settings)
        else:
            fitted = [_fit_gaussians_on(data, is_member, settings) for is_member in sets.values()]
    for path, one in zip(sets, fitted, strict=True):
        write_classifier(path, data.languages, one, settings, data.lineage)
