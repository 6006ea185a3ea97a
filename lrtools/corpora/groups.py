"""Which clips must stay together, and dealing them fairly into splits or folds."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache, partial

import numpy as np

from lrtools.corpora.clip import Clip
from lrtools.runtime.shell import named_files
from lrtools.utterance import Recording

_PROBE_BYTES = 4096


def _probe_digest(path: str) -> bytes:
    """Of a few bytes from the middle, where no header or silence makes files alike."""
    with open(path, "rb") as stream:
        stream.seek(os.path.getsize(path) // 2)
        return hashlib.sha256(stream.read(_PROBE_BYTES)).digest()


def _whole_digest(path: str) -> bytes:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def find_copies(clips: Iterable[Clip]) -> dict[str, str]:
    """For each file with the same bytes as another, the first of them."""
    files = {clip.path for clip in clips if clip.utterance.recording.is_file}
    alike = [sorted(filter(os.path.isfile, files))]
    # Each test is dearer than the one before, and sees only what that could not tell apart.
    for test in (os.path.getsize, _probe_digest, _whole_digest):
        buckets = defaultdict(list)
        for index, paths in enumerate(alike):
            for path in paths:
                buckets[index, test(path)].append(path)
        alike = [paths for paths in buckets.values() if len(paths) > 1]
    return {path: paths[0] for paths in alike for path in paths}


def fingerprints(clips: Sequence[Clip]) -> np.ndarray:
    """A number for each clip's recording, by which a model knows its own training audio."""

    @cache
    def of_recording(recording: Recording) -> int:
        location = recording.location
        if not recording.is_file:
            return int.from_bytes(hashlib.sha256(location.encode()).digest()[:7])
        return int.from_bytes(_probe_digest(location)[:7]) ^ os.path.getsize(location)

    return np.array([of_recording(clip.utterance.recording) for clip in clips], np.int64)


def audio_marks(clip: Clip, copies: dict[str, str]) -> list[Hashable]:
    """Clips that share one of these come from one recording."""
    # `a.wav` and `a.mp3` are one recording; so are the sides that two commands take from a file.
    files = [clip.path] if clip.utterance.recording.is_file else named_files(clip.path)
    marks: list[Hashable] = [("file", os.path.splitext(path)[0]) for path in files[-1:]]
    marks.append(("bytes", copies.get(clip.path, clip.path)))
    return [*marks, ("session", clip.session)] if clip.session else marks


def link(clips: Sequence[Clip], copies: dict[str, str], by_speaker: bool = True) -> np.ndarray:
    """A group number for each clip. Clips that share a speaker or a recording share a group."""
    parent = list(range(len(clips)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first_with: dict[Hashable, int] = {}
    for index, clip in enumerate(clips):
        speaker = [("speaker", clip.speaker)] if clip.speaker and by_speaker else []
        for mark in [*audio_marks(clip, copies), *speaker]:
            parent[root(index)] = root(first_with.setdefault(mark, index))
    return np.unique([root(index) for index in range(len(clips))], return_inverse=True)[1]


def deal(
    languages: Sequence[str], groups: np.ndarray, shares: Sequence[float], seed: int
) -> np.ndarray:
    """A part for each clip, so that groups stay whole and each language is divided by `shares`."""
    contents: dict[int, Counter[str]] = defaultdict(Counter)
    for language, group in zip(languages, groups.tolist(), strict=True):
        contents[group][language] += 1
    shuffled = np.random.default_rng(seed).permutation(sorted(contents)).tolist()
    loads = {language: [0] * len(shares) for language in set(languages)}
    totals, part_of = [0] * len(shares), {}

    def fullness(group: int, part: int) -> tuple[float, float, int]:
        """In the group's own languages; a tie goes to the larger share, then the emptier part."""
        load = sum(count * loads[name][part] for name, count in contents[group].items())
        return load / shares[part], -shares[part], totals[part]

    for group in sorted(shuffled, key=lambda group: -contents[group].total()):
        part_of[group] = part = min(range(len(shares)), key=partial(fullness, group))
        for language, count in contents[group].items():
            loads[language][part] += count
            totals[part] += count
    return np.array([part_of[group] for group in groups.tolist()], int)
