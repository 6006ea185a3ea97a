"""A labelled utterance of a corpus."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

from lrtools.utterance import Recording, Utterance

SPLITS = ("train", "dev", "eval")
SPLIT_NAMES = {
    "train": "train", "training": "train",
    "dev": "dev", "development": "dev", "val": "dev", "valid": "dev", "validation": "dev",
    "eval": "eval", "evaluation": "eval", "test": "eval", "testing": "eval",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Clip:
    utterance: Utterance
    language: str
    speaker: str | None = None
    split: str | None = None
    session: str | None = None  # The call or video that it was cut from, where files share one

    @property
    def key(self) -> str:
        return self.utterance.key

    @property
    def path(self) -> str:
        return self.utterance.recording.location


def tidy_label(text: str) -> str:
    """A label as one word, in the one form of its accents."""
    return "_".join(unicodedata.normalize("NFC", text).split())


def make_clip(
    path: str,
    root: str,
    language: str,
    speaker: str | None = None,
    split: str | None = None,
    session: str | None = None,
) -> Clip:
    """A whole file, with a key made of its speaker and its path below `root`."""

    def word(text: str) -> str:
        return re.sub(r"[^\w.]+", "_", unicodedata.normalize("NFC", text)).strip("_.") or "_"

    # Kaldi needs keys to sort as their speakers do; `-` sorts before all that `word` leaves.
    speaker = word(speaker) if speaker and speaker.strip() else None
    name = word(os.path.splitext(path.removeprefix(root.rstrip(os.sep) + os.sep))[0])
    utterance = Utterance(f"{speaker}-{name}" if speaker else name, Recording(path))
    return Clip(utterance, tidy_label(language), speaker, split, session)


def with_unique_keys(clips: Iterable[Clip]) -> list[Clip]:
    """Sort the clips, and number those whose keys would be equal."""

    def order(clip: Clip) -> tuple[str, str, float, float, int]:
        utterance = clip.utterance
        return clip.key, clip.path, utterance.start, utterance.end or 0, utterance.channel or 0

    ordered = sorted(clips, key=order)
    taken = {clip.key for clip in ordered}
    unique, last_key, number = [], "", 1
    for clip in ordered:
        if clip.key != last_key:
            last_key, number = clip.key, 1
            unique.append(clip)
            continue
        key = last_key
        while key in taken:
            number += 1
            key = f"{last_key}-{number}"
        taken.add(key)
        unique.append(replace(clip, utterance=replace(clip.utterance, key=key)))
    return sorted(unique, key=lambda clip: clip.key)
