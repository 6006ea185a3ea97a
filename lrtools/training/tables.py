"""The tables of frames and vectors in each shard, and making those that are missing.

A table is named by a digest of its settings, trained parts and code. One pass over a shard's audio
makes all the tables that it lacks, and no others.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lrtools.formats.lists import read_list
from lrtools.formats.record import digest
from lrtools.jobs.code import code_digest
from lrtools.jobs.runner import Runner
from lrtools.jobs.task import Call
from lrtools.settings.subsystem import FramesSettings
from lrtools.stages.extraction import Hearing, Output, extract_shard
from lrtools.stages.pooling import PoolingParts, pool_frames
from lrtools.subsystem.frames import frame_source
from lrtools.training.shards import Shard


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
        return self.index(shard).exists() and self.index(shard).with_suffix(".ark").exists()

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


@dataclass(frozen=True)
class Tables:
    runner: Runner
    hearing: Hearing
    seed: int
    memory: float  # Of one job

    def _digest(self, *settings: object) -> str:
        hearing = self.hearing.sample_rate, self.hearing.detector, self.hearing.skip_bad
        code = code_digest(extract_shard.__module__)
        return digest(msgspec.json.encode([settings, hearing, self.seed, code]))

    def of_frames(self, frames: FramesSettings) -> TableKind:
        return TableKind("feats", self._digest(frames), frames, None)

    def of_vectors(self, name: str, frames: FramesSettings, pooling: PoolingParts) -> TableKind:
        trained = [_content_digest(path) for path in pooling.files()]
        label = f"vectors-{name}" if trained else "moments"
        return TableKind(label, self._digest(frames, pooling, trained), frames, pooling)

    def _utt2speech(self, shard: Shard) -> Path:
        return shard.folder / f"speech.{self._digest()}"

    def speech_seconds(self, shards: Iterable[Shard]) -> dict[str, float]:
        """Of every entry that was made; those of skipped files are absent."""
        lists = (read_list(self._utt2speech(shard)) for shard in shards)
        return {key: float(value) for one in lists for key, value in one.items()}

    def extract(self, name: str, shards: Sequence[Shard], kinds: Iterable[TableKind]) -> None:
        """Make these tables from the audio."""
        wanted, calls = list(dict.fromkeys(kinds)), []
        for shard in shards:
            utt2speech = self._utt2speech(shard)
            missing = [kind for kind in wanted if not (kind.exists(shard) and utt2speech.exists())]
            for kind in missing:
                kind.remove_older(shard)
            if outputs := [Output(str(k.index(shard)), k.frames, k.pooling) for k in missing]:
                shard.write()
                arguments = str(shard.folder), outputs, self.hearing, self.seed, utt2speech
                calls.append(Call.of(extract_shard, *arguments))
        self.runner.run(name, calls, self.memory, are_shards=True)

    def pool(self, shards: Sequence[Shard], kinds: Iterable[TableKind]) -> None:
        """Make these tables of vectors from the stored frames."""
        calls = []
        for kind in kinds:
            missing = [shard for shard in shards if not kind.exists(shard)]
            feats, width = self.of_frames(kind.frames), frame_source(kind.frames).costs().dimension
            for shard in missing:
                kind.remove_older(shard)
                tables = str(feats.index(shard)), str(kind.index(shard))
                calls.append(Call.of(pool_frames, *tables, kind.pooling, width))
        self.runner.run("vectors of the sample", calls, self.memory, are_shards=True)
