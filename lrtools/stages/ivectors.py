"""Training an i-vector extractor, in one job or over shards, and extracting i-vectors."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.model_file import Stored, read_model, write_model
from lrtools.formats.record import Lineage, Record
from lrtools.formats.table import Table
from lrtools.formats.table_writer import write_table
from lrtools.formats.ubm import array_digest, read_ubm
from lrtools.runtime.memory import require_memory
from lrtools.runtime.threads import map_keyed, most_under_way, num_threads
from lrtools.settings.pooling import IvectorSettings
from lrtools.stages.inputs import joint_lineage, stats_for
from lrtools.vectors import ivector as em
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.ivector import BATCH, IvectorExtractor

log = logging.getLogger(__name__)

KIND = "ivector-extractor"
STATS_KIND = "ivector-stats"


def extractor_memory(components: int, dimension: int, rank: int) -> float:
    """The bytes that training takes: the sums in float64, and each batch's own in float32."""
    num_sums = components * (rank * (rank + 1) / 2 + dimension * rank)
    one_batch = BATCH * (24 * rank**2 + 16 * components * dimension)
    return (12 + 4 * most_under_way()) * num_sums + num_threads() * one_batch


def read_extractor(path: str, ubm: Stored[Gmm]) -> Stored[np.ndarray]:
    extractor = read_model(path, KIND, np.ndarray)
    joint_lineage(ubm, extractor)
    if extractor.model.shape[:-1] != ubm.model.means.shape:
        raise LrtoolsError(f"{path} does not fit {ubm.name}; run train-ivector with this UBM")
    return extractor


def _write_extractor(
    path: str, matrix: np.ndarray, command: str, settings: IvectorSettings | None, lineage: Lineage
) -> None:
    record = Record(command, settings, lineage | {"ivector": array_digest(matrix)})
    write_model(path, KIND, matrix, record)


def _stats_with_speech(ubm: Stored[Gmm], table: Table) -> Iterator[np.ndarray]:
    for _, stats in stats_for(ubm, table):
        num_frames = stats[:, 0].sum()
        if num_frames > 0:
            yield stats


def train_extractor(ubm_path: str, stats: str, output: str, settings: IvectorSettings) -> None:
    """With no iterations, this writes the start that `accumulate_shard` takes."""
    ubm = read_ubm(ubm_path)
    memory = extractor_memory(ubm.model.num_components, ubm.model.dimension, settings.dimension)
    require_memory(memory, "i-vectors of this size")
    with Table(stats).rereadable() as table:
        lineage = joint_lineage(ubm, table)
        if next(_stats_with_speech(ubm, table), None) is None:
            raise LrtoolsError(f"{stats} holds no speech; check the features")
        matrix = em.fit_ivectors(ubm.model, lambda: _stats_with_speech(ubm, table), settings)
    _write_extractor(output, matrix, "train-ivector", settings, lineage)


def accumulate_shard(ubm_path: str, extractor_path: str, stats: str, output: str) -> None:
    ubm, table = read_ubm(ubm_path), Table(stats)
    extractor = read_extractor(extractor_path, ubm)
    record = Record("acc-ivector", None, joint_lineage(ubm, extractor, table))
    totals = em.expect(ubm.model, extractor.model, _stats_with_speech(ubm, table))
    write_model(output, STATS_KIND, totals, record)


def update_extractor(
    ubm_path: str, extractor_path: str, shards: Sequence[str], output: str
) -> None:
    extractor = read_extractor(extractor_path, read_ubm(ubm_path))
    totals = em.IvectorStats.zeros(extractor.model)
    for path in shards:
        shard = read_model(path, STATS_KIND, em.IvectorStats)
        joint_lineage(extractor, shard)
        totals += shard.model
    if not totals.count:
        raise LrtoolsError(f"{', '.join(shards)} hold no speech; check the features")
    mean = totals.log_likelihood / totals.count
    log.info("log-likelihood %.4f per utterance, over %d utterances", mean, totals.count)
    _write_extractor(output, em.maximise(totals), "update-ivector", None, extractor.lineage)


def extract_ivectors(ubm_path: str, extractor_path: str, stats: str, vectors: str) -> None:
    ubm = read_ubm(ubm_path)
    stored = read_extractor(extractor_path, ubm)
    table = Table(stats)
    record = Record("extract-ivectors", None, joint_lineage(ubm, stored, table))
    extractor = IvectorExtractor(ubm.model, stored.model)
    ivectors = map_keyed(lambda batch: extractor(np.array(batch)), stats_for(ubm, table), BATCH)
    log.info("%d i-vectors", write_table(vectors, ivectors, record))
