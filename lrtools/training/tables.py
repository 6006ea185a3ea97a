"""The tables of frames and vectors in each shard, and making those that are missing.

A table is named by a digest of its settings, trained parts and code. One pass over a shard's audio
makes all the tables that it lacks, and no others.
"""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lrtools.formats.lists import read_list
from lrtools.formats.record import Record, digest, read_record
from lrtools.formats.table_writer import write_table
from lrtools.jobs.code import code_digest
from lrtools.jobs.runner import Runner
from lrtools.jobs.task import Call
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.subsystem import FramesSettings
from lrtools.stages.extraction import Hearing, Output, extract_shard
from lrtools.stages.pooling import PoolingParts, pool_frames
from lrtools.subsystem.frames import frame_source
from lrtools.training.shards import Shard
from lrtools.training.work_dir import update_list


@dataclass(frozen=True)
class TableKind:
    """A table that every shard can have."""

    label: str
    digest: str
    frames: FramesSettings
    pooling: PoolingParts | None

    def index(self, shard: Shard) -> Path:
        return shard.folder / f"{self.label}.{self.digest}.scp"

    def exists(self, shard: Shard) -> bool:
        """Whether it is there and whole."""
        index = self.index(shard)
        return index.exists() and read_record(index.with_suffix(".ark")) is not None

    def follow_move(self, shard: Shard) -> None:
        """An scp names its archive by the full path, which changes if the work folder is moved."""
        index = self.index(shard)
        offsets = {key: place.rpartition(":")[2] for key, place in read_list(index).items()}
        archive = os.path.abspath(index.with_suffix(".ark"))
        update_list(index, {key: f"{archive}:{offset}" for key, offset in offsets.items()})

    def locations(self, shards: Iterable[Shard]) -> dict[str, str]:
        """The lines of an scp for all these shards."""
        return {key: at for shard in shards for key, at in read_list(self.index(shard)).items()}

    def remove_older(self, shard: Shard) -> None:
        """Vectors of a UBM that has been replaced are of no more use, and are large."""
        if self.pooling and self.pooling.files():
            for path in shard.folder.glob(f"{self.label}.*"):
                path.unlink()


def _content_digest(path: str) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def unused_code(frames: FramesSettings | None, pooling: PoolingParts | None) -> tuple[str, ...]:
    """The modules that the extraction stage imports, but does not run for such a table."""
    unused = ["lrtools.formats.migrations"]  # The work folder holds no older files.
    if not isinstance(frames, EncoderSettings):
        unused.append("lrtools.subsystem.encoder_frames")
    if not pooling:
        unused.append("lrtools.stages.pooling")
    elif not pooling.files():
        unused += ["lrtools.stages.phi", "lrtools.stages.ivectors", "lrtools.vectors.gmm"]
    return tuple(unused)


@dataclass(frozen=True)
class Tables:
    runner: Runner
    hearing: Hearing
    seed: int
    memory: float  # Of one job

    def _digest(
        self, frames: FramesSettings | None = None, pooling: PoolingParts | None = None
    ) -> str:
        trained = [_content_digest(path) for path in pooling.files()] if pooling else []
        settings = getattr(pooling, "settings", None)
        code = code_digest(extract_shard.__module__, unused_code(frames, pooling))
        hearing = self.hearing.sample_rate, self.hearing.detector
        return digest(msgspec.json.encode([frames, settings, trained, hearing, self.seed, code]))

    def of_frames(self, frames: FramesSettings) -> TableKind:
        return TableKind("feats", self._digest(frames), frames, None)

    def of_vectors(self, name: str, frames: FramesSettings, pooling: PoolingParts) -> TableKind:
        label = f"vectors-{name}" if pooling.files() else "moments"
        return TableKind(label, self._digest(frames, pooling), frames, pooling)

    def _utt2speech(self, shard: Shard) -> Path:
        return shard.folder / f"speech.{self._digest()}"

    def speech_seconds(self, shards: Iterable[Shard]) -> dict[str, float]:
        """Of every entry that was made; those of skipped files are absent."""
        lists = (read_list(self._utt2speech(shard)) for shard in shards)
        return {key: float(value) for one in lists for key, value in one.items()}

    def _missing(self, shard: Shard, kinds: Iterable[TableKind], redo: bool) -> list[TableKind]:
        """The tables that must be made. The others are left ready to be read."""
        missing = []
        for kind in dict.fromkeys(kinds):
            if kind.exists(shard) and not redo:
                kind.follow_move(shard)
            else:
                kind.remove_older(shard)
                missing.append(kind)
        return missing

    def _is_heard(self, shard: Shard) -> bool:
        """Whether an earlier pass read it all, or skipped files that may be skipped now too."""
        if not self._utt2speech(shard).exists():
            return False
        heard = self.speech_seconds([shard])
        return self.hearing.skip_bad or all(piece.clip.key in heard for piece in shard.pieces)

    def extract(self, name: str, shards: Sequence[Shard], kinds: Sequence[TableKind]) -> None:
        """Make these tables from the audio."""
        calls = []
        for shard in shards:
            utt2speech = self._utt2speech(shard)
            missing = self._missing(shard, kinds, redo=not self._is_heard(shard))
            if outputs := [Output(str(k.index(shard)), k.frames, k.pooling) for k in missing]:
                shard.write()
                arguments = str(shard.folder), outputs, self.hearing, self.seed, utt2speech
                calls.append(Call.of(extract_shard, *arguments))
        self.runner.run(name, calls, self.memory, are_shards=True)

    def pool(self, shards: Sequence[Shard], kinds: Sequence[TableKind]) -> None:
        """Make these tables of vectors from the stored frames."""
        widths = {kind: frame_source(kind.frames).costs().dimension for kind in kinds}
        calls = []
        for shard in shards:
            for kind in self._missing(shard, kinds, redo=False):
                feats, vectors = self.of_frames(kind.frames).index(shard), str(kind.index(shard))
                if feats.stat().st_size:
                    calls.append(
                        Call.of(pool_frames, str(feats), vectors, kind.pooling, widths[kind])
                    )
                else:  # All its files were skipped.
                    write_table(vectors, [], Record("train"))
        self.runner.run("vectors of the sample", calls, self.memory, are_shards=True)
