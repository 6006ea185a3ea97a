"""Statistics to an i-vector extractor, and through it to i-vectors."""

import logging
from collections.abc import Iterator

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.model_file import read_model, write_model
from lrtools.formats.record import Record
from lrtools.formats.table import Table
from lrtools.formats.table_writer import write_table
from lrtools.formats.ubm import array_digest, read_ubm
from lrtools.runtime.memory import require_memory
from lrtools.runtime.threads import map_keyed
from lrtools.settings.pooling import IvectorSettings
from lrtools.stages.inputs import joint_lineage, stats_for
from lrtools.vectors.ivector import BATCH, IvectorExtractor, fit_ivectors

log = logging.getLogger(__name__)

KIND = "ivector-extractor"


def train_extractor(ubm_path: str, stats: str, output: str, settings: IvectorSettings) -> None:
    ubm = read_ubm(ubm_path)
    require_memory(16 * ubm.model.num_components * settings.dimension**2, "i-vectors of this size")
    with Table(stats).rereadable() as table:
        lineage = joint_lineage(ubm, table)

        def spoken() -> Iterator[np.ndarray]:
            return (matrix for _, matrix in stats_for(ubm, table) if matrix[:, 0].any())

        if next(spoken(), None) is None:
            raise LrtoolsError(f"{stats} holds no speech; check the features")
        matrix = fit_ivectors(ubm.model, spoken, settings)
    lineage["ivector"] = array_digest(matrix)
    write_model(output, KIND, matrix, Record("train-ivector", settings, lineage))


def extract_ivectors(ubm_path: str, extractor_path: str, stats: str, vectors: str) -> None:
    ubm = read_ubm(ubm_path)
    stored = read_model(extractor_path, KIND, np.ndarray)
    table = Table(stats)
    record = Record("extract-ivectors", None, joint_lineage(ubm, stored, table))
    extractor = IvectorExtractor(ubm.model, stored.model)
    ivectors = map_keyed(lambda batch: extractor(np.array(batch)), stats_for(ubm, table), BATCH)
    log.info("%d i-vectors", write_table(vectors, ivectors, record))
