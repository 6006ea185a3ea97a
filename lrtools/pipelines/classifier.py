"""Training a classifier on vectors."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from lrtools.classifier.training import ClassifierSettings, ClassifierTrainer, choose_solver
from lrtools.formats.lists import read_languages
from lrtools.formats.model_file import write_model
from lrtools.formats.record import Record
from lrtools.formats.table import Entry, Table
from lrtools.pipelines.inputs import labelled_entries, number_languages
from lrtools.pipelines.scoring import CLASSIFIER_KIND
from lrtools.runtime.progress import progress
from lrtools.settings import SvmSettings

log = logging.getLogger(__name__)


def stack_vectors(entries: Iterable[Entry]) -> tuple[list[str], np.ndarray]:
    """The keys, and the vectors as the rows of a matrix that grows without a second copy."""
    keys: list[str] = []

    def noting_keys() -> Iterator[np.ndarray]:
        for key, vector in entries:
            keys.append(key)
            yield vector

    rows = noting_keys()
    first = next(rows, None)
    if first is None:
        return keys, np.zeros((0, 0), np.float32)
    return keys, np.fromiter(chain([first], rows), np.dtype((np.float32, first.shape)))


def train_classifier(
    vectors: str, utt2lang: str, output: str, settings: ClassifierSettings
) -> None:
    table, labels = Table(vectors), read_languages(utt2lang)
    entries = progress(table.vectors(), "vectors", table.length)
    first = next(entries)
    choose_solver(
        min(len(labels), table.length or len(labels)), len(first[1]), settings
    )  # Refuse early
    keys, matrix = stack_vectors(
        labelled_entries(chain([first], entries), vectors, labels, utt2lang)
    )
    trainer = ClassifierTrainer(matrix, *number_languages(keys, labels, utt2lang), settings)
    is_svm = isinstance(settings, SvmSettings)
    method = f"{trainer.solver} solver, cost {trainer.cost:.4g}" if is_svm else "Gaussian back end"
    log.info(
        "%d vectors of %d values, %d languages; %s", *matrix.shape, len(trainer.languages), method
    )
    record = Record("train-svm" if is_svm else "train-gaussian", settings, table.lineage)
    write_model(output, CLASSIFIER_KIND, trainer.fit(), record)
