"""Training a classifier on vectors."""

import logging
from itertools import chain

import numpy as np

from lrtools.formats.lists import labels_of, read_languages
from lrtools.formats.model_file import write_model
from lrtools.formats.record import Record
from lrtools.formats.table import Table
from lrtools.formats.ubm import array_digest
from lrtools.runtime.progress import progress
from lrtools.scores.linear import stack_vectors
from lrtools.scores.training import ClassifierSettings, ClassifierTrainer, choose_solver
from lrtools.settings.classifier import SvmSettings
from lrtools.stages.inputs import labelled_entries, noting_keys, number_languages
from lrtools.stages.scores import CLASSIFIER_KIND

log = logging.getLogger(__name__)


def classifier_needs(
    count: int, dimension: int, num_languages: int, num_folds: int, settings: ClassifierSettings
) -> tuple[float, float]:
    """Bytes of memory and seconds of CPU time that `train_classifier` needs."""
    seconds = count**2 * (dimension / 5e10 + num_folds * num_languages / 2e8)
    return 5 * count * dimension + 13 * count**2, seconds


def train_classifier(
    vectors: str, utt2lang: str, output: str, settings: ClassifierSettings, folds: str | None = None
) -> None:
    """With `folds`, also write the classifier that did not see fold F to `output`.F."""
    table, labels = Table(vectors), read_languages(utt2lang)
    entries = progress(table.vectors(), "vectors", table.length)
    first = next(entries)
    count = min(len(labels), table.length or len(labels))
    choose_solver(count, len(first[1]), settings)  # Refuses before the rest is read
    keys: list[str] = []
    labelled = labelled_entries(chain([first], entries), vectors, labels, utt2lang)
    matrix = stack_vectors((vector for _, vector in noting_keys(labelled, keys)), count)
    trainer = ClassifierTrainer(matrix, *number_languages(keys, labels, utt2lang), settings)
    is_svm = isinstance(settings, SvmSettings)
    method = f"{trainer.solver} solver, cost {trainer.cost:.4g}" if is_svm else "Gaussian back end"
    log.info(
        "%d vectors of %d values, %d languages; %s", *matrix.shape, len(trainer.languages), method
    )
    classifiers = {output: trainer.fit()}
    if folds:
        names = np.array(labels_of(keys, folds))
        for name in np.unique(names):
            classifiers[f"{output}.{name}"] = trainer.fit(np.flatnonzero(names != name))
    for path, classifier in classifiers.items():
        lineage = table.lineage | {"classifier": array_digest(classifier.biases)}
        record = Record("train-svm" if is_svm else "train-gaussian", settings, lineage)
        write_model(path, CLASSIFIER_KIND, classifier, record)
