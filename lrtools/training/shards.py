"""Dividing the pieces into shards: small data directories, each of one language.

A shard is named by a digest of what it holds, so a later run finds the work that was done on it.
The first shards of each language hold a little of every speaker, and are the sample that UBMs are
trained on. The others keep each recording whole, so that it is decoded once.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lrtools.corpora.kaldi import write_kaldi
from lrtools.formats.lists import write_lists
from lrtools.formats.record import digest
from lrtools.runtime import ledger
from lrtools.runtime.shell import named_files
from lrtools.stages.copies import LIST_NAME
from lrtools.training.plan import Piece
from lrtools.utterance import Recording

_SAMPLE_ENDS = [60 * minutes for minutes in (8, 32, 64, 96, 128)]  # Of a language's first shards
_MOST_SAMPLE_SECONDS = 8 * 3600  # Unless the very first shards together are longer
_SHARD_SECONDS = 1800


def _files_of(recording: Recording) -> list[str]:
    if recording.is_command:
        return named_files(recording.location)
    return [recording.location.rpartition(":")[0] if recording.in_archive else recording.location]


@dataclass(frozen=True)
class Shard:
    pieces: Sequence[Piece]
    in_sample: bool
    parent: Path

    @cached_property
    def folder(self) -> Path:
        recordings = dict.fromkeys(piece.clip.utterance.recording for piece in self.pieces)
        files = [ledger.signature(path) for one in recordings for path in _files_of(one)]
        contents = [(piece.clip, piece.copies) for piece in self.pieces]
        return self.parent / digest(ascii([contents, files]).encode())

    def write(self) -> None:
        if (self.folder / LIST_NAME).exists():  # It is written last.
            return
        seconds = {piece.clip.key: piece.seconds for piece in self.pieces}
        write_kaldi(self.folder, [piece.clip for piece in self.pieces], seconds)
        copies = {
            piece.clip.key: " ".join(copy.change for copy in piece.copies)
            for piece in self.pieces
            if piece.copies
        }
        write_lists({self.folder / LIST_NAME: copies})


def _by_level(pieces: Sequence[Piece]) -> dict[int, list[Piece]]:
    """One language's first shards by number, and the remaining pieces under the next number."""
    levels, elapsed = defaultdict(list), 0.0
    for piece in pieces:
        levels[bisect_right(_SAMPLE_ENDS, elapsed)].append(piece)
        elapsed += piece.seconds
    return levels


def _whole_recordings(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    by_recording = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: piece.clip.key):
        by_recording[piece.clip.utterance.recording].append(piece)
    shard, seconds = [], 0.0
    for own in by_recording.values():
        shard += own
        seconds += sum(piece.seconds for piece in own)
        if seconds >= _SHARD_SECONDS:
            yield shard
            shard, seconds = [], 0.0
    if shard:
        yield shard


def make_shards(plan: Mapping[str, Sequence[Piece]], parent: Path) -> list[Shard]:
    languages = [_by_level(pieces) for pieces in plan.values()]
    shards, sample_seconds = [], 0.0
    for level in range(len(_SAMPLE_ENDS)):
        groups = [levels[level] for levels in languages if level in levels]
        sample_seconds += sum(piece.seconds for group in groups for piece in group)
        in_sample = level == 0 or sample_seconds <= _MOST_SAMPLE_SECONDS
        shards += [Shard(group, in_sample, parent) for group in groups]
    for levels in languages:
        rest = levels.get(len(_SAMPLE_ENDS), [])
        shards += [Shard(group, False, parent) for group in _whole_recordings(rest)]
    return shards
