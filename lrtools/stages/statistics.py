"""Features to statistics."""

import logging
from collections.abc import Iterator

import numpy as np

from lrtools.formats.record import Record
from lrtools.formats.table import Entry, Table
from lrtools.formats.table_writer import write_table
from lrtools.formats.ubm import read_ubm
from lrtools.runtime.processes import map_each
from lrtools.stages.inputs import entry_bytes, features_for, joint_lineage
from lrtools.transform.files import read_transform
from lrtools.transform.model import activations
from lrtools.vectors.gmm.posteriors import Aligner

log = logging.getLogger(__name__)


def accumulate_stats(
    ubm_path: str, feats: str, stats: str, second_order: bool, transform_path: str | None
) -> None:
    ubm, table = read_ubm(ubm_path), Table(feats)
    lineage = joint_lineage(ubm, table) | {"transform": None}
    aligner = Aligner(ubm.model)
    transform = None
    if transform_path:
        transform = read_transform(transform_path, ubm)
        lineage["transform"] = transform.lineage["transform"]

    def of_one(entry: Entry) -> tuple[str, int, np.ndarray, float]:
        key, frames = entry
        if transform:
            triples = activations(frames, aligner, transform.model.threshold)
            frames = transform.model.apply(frames, triples)
        return key, len(frames), *aligner.accumulate(frames, second_order)

    num_frames, log_likelihood = 0, 0.0

    def entries() -> Iterator[Entry]:
        nonlocal num_frames, log_likelihood
        results = map_each(of_one, features_for(ubm, table), entry_bytes)
        for key, length, matrix, part in results:
            num_frames, log_likelihood = num_frames + length, log_likelihood + part
            yield key, matrix

    record = Record("acc-stats", {"second-order": second_order}, lineage)
    count = write_table(stats, entries(), record)
    mean = log_likelihood / max(num_frames, 1)
    log.info("%d utterances; log-likelihood %.4f per frame over %d frames", count, mean, num_frames)
