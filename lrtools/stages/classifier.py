"""Training a classifier on vectors."""

import logging
from itertools import chain

from lrtools.formats.lists import read_languages
from lrtools.formats.model_file import write_model
from lrtools.formats.record import Record
from lrtools.formats.table import Table
from lrtools.runtime.progress import progress
from lrtools.scores.linear import stack_vectors
from lrtools.scores.training import ClassifierSettings, ClassifierTrainer, choose_solver
from lrtools.settings.classifier import SvmSettings
from lrtools.stages.inputs import labelled_entries, noting_keys, number_languages
from lrtools.stages.scores import CLASSIFIER_KIND

log = logging.getLogger(__name__)


def train_classifier(
    vectors: str, utt2lang: str, output: str, settings: ClassifierSettings
) -> None:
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
    record = Record("train-svm" if is_svm else "train-gaussian", settings, table.lineage)
    write_model(output, CLASSIFIER_KIND, trainer.fit(), record)
