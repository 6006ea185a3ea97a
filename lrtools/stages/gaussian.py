"""The Gaussian back end over shards: the means, each shard's scatter, then the solution."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.lists import read_languages
from lrtools.formats.model_file import read_model, write_model
from lrtools.formats.record import Record
from lrtools.formats.table import Table
from lrtools.formats.ubm import array_digest
from lrtools.runtime.memory import require_memory
from lrtools.runtime.progress import progress
from lrtools.scores.gaussian import LanguageMeans, Scatter, solve_gaussians
from lrtools.settings.classifier import GaussianSettings
from lrtools.stages.classifier import (
    classifier_needs,
    open_training_vectors,
    open_vectors,
    write_classifier,
)
from lrtools.stages.inputs import joint_lineage

log = logging.getLogger(__name__)

MEANS_KIND = "gaussian-means"
STATS_KIND = "gaussian-stats"


@dataclass(frozen=True)
class Start:
    languages: tuple[str, ...]
    means: LanguageMeans
    settings: GaussianSettings


def estimate_means(vectors: str, utt2lang: str, output: str, settings: GaussianSettings) -> None:
    with open_training_vectors(vectors, utt2lang, 0, settings) as data:
        count, dimension = data.vectors.shape
        # Shards always sum the whole covariance, as one job does only with this many vectors.
        memory, _ = classifier_needs(
            max(count, dimension), dimension, len(data.languages), 0, settings
        )
        require_memory(memory, f"the covariances of vectors of {dimension} values")
        means = LanguageMeans.of(data.vectors, data.labels, settings.balance)
    record = Record("init-gaussian", settings, data.lineage | {"means": array_digest(means.means)})
    write_model(output, MEANS_KIND, Start(data.languages, means, settings), record)


def accumulate_shard(means_path: str, vectors: str, utt2lang: str, output: str) -> None:
    """It leaves out the vectors that `estimate_means` left out and reported."""
    start, table = read_model(means_path, MEANS_KIND, Start), Table(vectors)
    record = Record("acc-gaussian", None, joint_lineage(start, table))
    means, language_of = start.model.means, read_languages(utt2lang)
    number_of = {language: number for number, language in enumerate(start.model.languages)}
    if unknown := sorted(set(language_of.values()) - set(number_of)):
        raise LrtoolsError(
            f"{means_path} has no mean for {name_some(unknown)} of {utt2lang}; run init-gaussian "
            "with the same files"
        )
    entries = progress(table.vectors(), "vectors", table.length)
    used = ((key, vector) for key, vector in entries if key in language_of and vector.any())
    with open_vectors(table, used) as (keys, matrix):
        if keys and matrix.shape[1] != means.means.shape[1]:
            raise LrtoolsError(
                f"{vectors} has vectors of {matrix.shape[1]} values, but {means_path} has "
                f"{means.means.shape[1]}; run init-gaussian with the same files"
            )
        labels = np.array([number_of[language_of[key]] for key in keys], int)
        scatter = Scatter.of(means.residuals(matrix, labels))
    write_model(output, STATS_KIND, scatter, record)


def update_gaussian(means_path: str, shards: Sequence[str], output: str) -> None:
    start = read_model(means_path, MEANS_KIND, Start)
    means, settings = start.model.means, start.model.settings
    total = Scatter.zeros(*means.means.shape)
    for path in shards:
        shard = read_model(path, STATS_KIND, Scatter)
        if shard.lineage.get("means") != start.lineage.get("means"):
            raise LrtoolsError(f"{path} was not made with {means_path}; run acc-gaussian again")
        total += shard.model
    if not np.array_equal(total.counts, means.counts):
        raise LrtoolsError(
            f"the shards hold {total.counts.sum()} vectors that are not the {means.counts.sum()} "
            f"of {means_path}; give each shard of the same table once"
        )
    log.info("%d vectors in %d shard(s)", total.counts.sum(), len(shards))
    fitted = solve_gaussians(means, total, settings.shrinkage)
    lineage = {key: value for key, value in start.lineage.items() if key != "means"}
    write_classifier(output, start.model.languages, fitted, settings, lineage)
