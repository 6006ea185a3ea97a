"""Vectors to scores."""

from collections.abc import Iterator

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.model_file import read_model
from lrtools.formats.record import Record
from lrtools.formats.scores import write_scores
from lrtools.formats.table import Entry, Table
from lrtools.formats.ubm import array_digest
from lrtools.runtime.progress import progress
from lrtools.runtime.threads import map_keyed
from lrtools.scores.linear import LinearClassifier
from lrtools.stages.inputs import joint_lineage

CLASSIFIER_KIND = "classifier"
_BATCH = 64


def score(classifier_path: str, vectors: str, output: str) -> int:
    """Returns the number of rows."""
    stored, table = read_model(classifier_path, CLASSIFIER_KIND, LinearClassifier), Table(vectors)
    classifier = stored.model
    lineage = joint_lineage(stored, table) | {"classifier": array_digest(classifier.biases)}
    record = Record("score", None, lineage)

    def fitting() -> Iterator[Entry]:
        for key, vector in progress(table.vectors(), "vectors", table.length):
            if len(vector) != classifier.weights.shape[1]:
                raise LrtoolsError(
                    f"{vectors}: {key} has {len(vector)} values, but {classifier_path} takes "
                    f"{classifier.weights.shape[1]}; make them as the training vectors were made"
                )
            yield key, vector

    def of_batch(batch: list[np.ndarray]) -> np.ndarray:
        matrix = np.array(batch)
        has_speech = matrix.any(axis=1, keepdims=True)  # In files, zeros stand for no speech.
        return np.where(has_speech, classifier.score(matrix), 0)

    rows = map_keyed(of_batch, fitting(), _BATCH)
    return write_scores(output, classifier.languages, rows, record)
