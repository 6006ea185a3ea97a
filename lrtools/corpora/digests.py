"""Telling recordings apart by their content."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from lrtools.corpora.clip import Clip
from lrtools.runtime.shell import named_files
from lrtools.utterance import Recording

DigestKind = Literal["spread", "middle"]
"""Which bytes a digest covers. Only models of version 0.1.0 hold "middle" ones."""

_BLOCK_BYTES = 4096
_NUM_BLOCKS = 16
_SMALL_FILE_BYTES = 1 << 18  # Reading this much is no slower than seeking to the blocks.
_DIGEST_BYTES = 7  # A positive int64


def _whole_digest(path: str) -> bytes:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _spread_digest(path: str) -> bytes:
    """The digest of a file's size, and of blocks spread evenly over it."""
    size = os.path.getsize(path)
    if size <= _SMALL_FILE_BYTES:
        return _whole_digest(path)
    offsets = np.linspace(0, size - _BLOCK_BYTES, _NUM_BLOCKS, dtype=int)
    offsets -= offsets % 48  # Whole samples of any usual size, so that padding gives equal blocks
    with open(path, "rb") as stream:
        blocks = [os.pread(stream.fileno(), _BLOCK_BYTES, offset) for offset in offsets]
    if len(set(blocks)) < _NUM_BLOCKS:  # It has padding, so the blocks may have missed the speech.
        return _whole_digest(path)
    return hashlib.sha256(b"".join([str(size).encode(), *blocks])).digest()


def _spread_number(recording: Recording) -> int:
    if recording.is_file:
        return int.from_bytes(_spread_digest(recording.location)[:_DIGEST_BYTES])
    # One command gives other audio when the files that it reads have changed.
    digest = hashlib.sha256(os.fsencode(recording.location))
    for path in named_files(recording.location):
        digest.update(_spread_digest(path))
    return int.from_bytes(digest.digest()[:_DIGEST_BYTES])


def _middle_number(recording: Recording) -> int:
    if not recording.is_file:
        return int.from_bytes(hashlib.sha256(recording.location.encode()).digest()[:_DIGEST_BYTES])
    size = os.path.getsize(recording.location)
    with open(recording.location, "rb") as stream:
        block = os.pread(stream.fileno(), _BLOCK_BYTES, size // 2)
    return int.from_bytes(hashlib.sha256(block).digest()[:_DIGEST_BYTES]) ^ size


def recording_digests(clips: Sequence[Clip], kind: DigestKind = "spread") -> np.ndarray:
    """A number for each clip's recording, by which a model knows its own training audio."""
    digest = _spread_number if kind == "spread" else _middle_number
    recordings = [clip.utterance.recording for clip in clips]
    numbers = {recording: digest(recording) for recording in dict.fromkeys(recordings)}
    return np.array([numbers[recording] for recording in recordings], np.int64)


def find_copies(clips: Iterable[Clip]) -> dict[str, str]:
    """For each file with the same bytes as another, the first of them."""
    files = {clip.path for clip in clips if clip.utterance.recording.is_file}
    candidates = [sorted(filter(os.path.isfile, files))]
    # Each test costs more than the one before, and sees only what that could not tell apart.
    for test in (os.path.getsize, _spread_digest, _whole_digest):
        alike = defaultdict(list)
        for index, paths in enumerate(candidates):
            for path in paths:
                alike[index, test(path)].append(path)
        candidates = [paths for paths in alike.values() if len(paths) > 1]
    return {path: paths[0] for paths in candidates for path in paths}
