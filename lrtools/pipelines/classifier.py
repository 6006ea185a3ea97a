"""Training a classifier on vectors."""

import logging
from collections.abc import Iterable
from itertools import chain

import numpy as np

from lrtools.classifier import svm
from lrtools.classifier.linear import LinearClassifier
from lrtools.formats.lists import read_languages
from lrtools.formats.model_file import write_model
from lrtools.formats.record import Record
from lrtools.formats.table import Entry, Table
from lrtools.pipelines.inputs import labelled_entries, number_languages
from lrtools.pipelines.scoring import CLASSIFIER_KIND
from lrtools.runtime.memory import fits_in_memory, require_memory
from lrtools.runtime.progress import progress
from lrtools.settings import SvmSettings

log = logging.getLogger(__name__)

MANY_VECTORS = 4000
VECTORS_A_DIMENSION = 4


def stack_vectors(entries: Iterable[Entry]) -> tuple[list[str], np.ndarray]:
    """The keys, and the vectors as the rows of a matrix that grows without a second copy."""
    keys: list[str] = []
    rows = (keys.append(key) or vector for key, vector in entries)  # type: ignore[func-returns-value]
    first = next(rows, None)
    if first is None:
        return keys, np.zeros((0, 0), np.float32)
    return keys, np.fromiter(chain([first], rows), np.dtype((np.float32, first.shape)))


def choose_solver(count: int, dimension: int, wanted: str) -> str:
    """The solver for so many vectors; refuses a job that memory cannot hold."""
    needs = {"gram": 4 * count * dimension + 8 * count**2, "liblinear": 24 * count * dimension}
    many_and_short = count >= max(MANY_VECTORS, VECTORS_A_DIMENSION * dimension)
    choices = ["liblinear", "gram"] if many_and_short else ["gram", "liblinear"]
    choices = choices if wanted == "auto" else [wanted]
    require_memory(
        min(needs[solver] for solver in choices), f"{count} vectors of {dimension} values"
    )
    return next(solver for solver in choices if fits_in_memory(needs[solver]))


def fit_svms(
    vectors: np.ndarray, languages: tuple[str, ...], labels: np.ndarray, settings: SvmSettings
) -> LinearClassifier:
    """One SVM a language. The vectors are centred in place."""
    solver = choose_solver(len(vectors), vectors.shape[1], settings.solver)
    mean = svm.centre(vectors)
    cost = settings.cost or svm.default_cost(vectors)
    log.info(
        "%d vectors of %d values, %d languages, cost %.4g, %s solver",
        *vectors.shape,
        len(languages),
        cost,
        solver,
    )
    targets = labels == np.arange(len(languages))[:, None]
    if solver == "gram":
        coefficients, biases = svm.solve_duals(svm.gram_matrix(vectors), targets, cost)
        weights = coefficients.astype(np.float32) @ vectors  # Eq 6
    else:
        weights, biases = svm.solve_with_liblinear(vectors, targets, cost, settings.seed)
    return LinearClassifier(languages, weights, biases - weights @ mean.astype(np.float64))


def train_svm(vectors: str, utt2lang: str, output: str, settings: SvmSettings) -> None:
    table, labels = Table(vectors), read_languages(utt2lang)
    entries = progress(table.vectors(), "vectors", table.length)
    first = next(entries)
    choose_solver(min(len(labels), table.length or len(labels)), len(first[1]), settings.solver)
    keys, matrix = stack_vectors(
        labelled_entries(chain([first], entries), vectors, labels, utt2lang)
    )
    classifier = fit_svms(matrix, *number_languages(keys, labels, utt2lang), settings)
    write_model(output, CLASSIFIER_KIND, classifier, Record("train-svm", settings, table.lineage))
