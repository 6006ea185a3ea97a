"""Frames to vectors, by a pooling that is put together from the files of its trained parts."""

from collections.abc import Iterator, Sequence
from itertools import chain

import msgspec
import numpy as np

from lrtools.formats.model_file import Stored, read_model
from lrtools.formats.record import Record
from lrtools.formats.table import Entry, Table
from lrtools.formats.table_writer import write_table
from lrtools.formats.ubm import read_ubm
from lrtools.runtime.processes import map_in_batches
from lrtools.settings.pooling import MomentSettings, SupervectorSettings
from lrtools.stages import ivectors
from lrtools.stages.inputs import entry_bytes, joint_lineage
from lrtools.stages.phi import read_phi
from lrtools.stages.supervectors import supervector_lineage
from lrtools.subsystem.pooling import IvectorPooling, MomentPooling, Pooling, SupervectorPooling


class MomentParts(msgspec.Struct, frozen=True, tag="moments"):
    settings: MomentSettings

    def files(self) -> list[str]:
        return []

    def read(self) -> Stored[Pooling]:
        lineage = {"moments": msgspec.to_builtins(self.settings)}
        return Stored("moments", MomentPooling(self.settings), lineage)


class SupervectorParts(msgspec.Struct, frozen=True, tag="supervector"):
    ubm: str
    settings: SupervectorSettings
    phi: str | None = None

    def files(self) -> list[str]:
        return [self.ubm, self.phi] if self.phi else [self.ubm]

    def read(self) -> Stored[Pooling]:
        ubm = read_ubm(self.ubm)
        phi = read_phi(self.phi, ubm) if self.phi else None
        lineage = supervector_lineage(self.settings, phi.lineage["phi"] if phi else None)
        pooling = SupervectorPooling(ubm.model, self.settings, phi.model if phi else None)
        return Stored(self.ubm, pooling, ubm.lineage | lineage)


class IvectorParts(msgspec.Struct, frozen=True, tag="ivector"):
    ubm: str
    extractor: str

    def files(self) -> list[str]:
        return [self.ubm, self.extractor]

    def read(self) -> Stored[Pooling]:
        ubm, extractor = read_ubm(self.ubm), read_model(self.extractor, ivectors.KIND, np.ndarray)
        pooling = IvectorPooling(ubm.model, extractor.model)
        return Stored(self.extractor, pooling, joint_lineage(ubm, extractor))


PoolingParts = MomentParts | SupervectorParts | IvectorParts


def pool_or_zeros(pooling: Pooling, utterances: Sequence[np.ndarray], width: int) -> np.ndarray:
    """Vectors as a table holds them, with zeros for no speech. `width` is that of a frame."""
    spoken = [row for row, frames in enumerate(utterances) if len(frames)]
    # With no speech at all, one made-up frame tells how long a vector is.
    pooled = pooling([utterances[row] for row in spoken] or [np.zeros((1, width), np.float32)])
    if len(spoken) == len(utterances):
        return pooled
    vectors = np.zeros((len(utterances), pooled.shape[1]), np.float32)
    vectors[spoken] = pooled[: len(spoken)]
    return vectors


def pool_frames(feats: str, vectors: str, parts: PoolingParts, width: int) -> None:
    """What `acc-stats` and then `map-adapt` or `extract-ivectors` do, with no table between."""
    table, pooling = Table(feats), parts.read()

    def of_batch(batch: list[Entry]) -> list[Entry]:
        keys, utterances = zip(*batch, strict=True)
        return list(zip(keys, pool_or_zeros(pooling.model, utterances, width), strict=True))

    entries: Iterator[Entry] = chain.from_iterable(
        map_in_batches(of_batch, table.matrices(), entry_bytes)
    )
    write_table(vectors, entries, Record("train", None, joint_lineage(table, pooling)))
