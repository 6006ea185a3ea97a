"""A clip is a labelled utterance of a corpus."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from lrtools.errors import LrtoolsError
from lrtools.utterance import Recording, Utterance

SPLITS = ("train", "dev", "eval")
SPLIT_NAMES = {
    "train": "train", "training": "train",
    "dev": "dev", "development": "dev", "val": "dev", "valid": "dev", "validation": "dev",
    "eval": "eval", "evaluation": "eval", "test": "eval", "testing": "eval",
    "heldout": "eval", "holdout": "eval",
}  # fmt: skip
_NOT_IN_WORDS = re.compile(r"[^\w.]+")


@dataclass(frozen=True, slots=True)
class Clip:
    utterance: Utterance
    language: str
    speaker: str | None = None
    split: str | None = None
    session: str | None = None  # The call or video that it was cut from, where files share one
    stated_seconds: float | None = None  # The length of the whole recording, if the corpus gives it

    @property
    def key(self) -> str:
        return self.utterance.key

    @property
    def path(self) -> str:
        return self.utterance.recording.location


def is_whole(utterance: Utterance) -> bool:
    return not utterance.start and utterance.end is None


def name_words(name: str) -> list[str]:
    """The words in the name of a file or folder: `TestSet_2` has the one word `test`."""
    words = re.findall(r"[^\W\d_]+", name.lower())
    shortened = (re.sub(r"(set|data)$", "", word) for word in words)
    return [
        short if short in SPLIT_NAMES else word
        for word, short in zip(words, shortened, strict=True)
    ]


def split_named_in(name: str) -> str | None:
    """The split that a name such as `test`, `dev-clean` or `manifest_train` stands for."""
    splits = {SPLIT_NAMES[word] for word in name_words(name) if word in SPLIT_NAMES}
    return max(splits, key=SPLITS.index, default=None)


def absolute_path(path: str) -> str:
    """Unlike `os.path.abspath`, this takes `..` after a link as the system does."""
    folder, name = os.path.split(path)
    if name == os.pardir:
        return os.path.realpath(path)
    if os.pardir in folder.split(os.sep):
        return os.path.join(os.path.realpath(folder), name)
    return os.path.abspath(path)


def tidy_label(text: str) -> str:
    """A label as one word, in the one form of its accents."""
    return "_".join(unicodedata.normalize("NFC", text).split())


def _as_id(text: str) -> str:
    """Only letters, their marks, digits, `_` and `.`. All of these sort after `-`."""

    def keep_marks(match: re.Match[str]) -> str:
        kept = (char if unicodedata.category(char)[0] == "M" else "_" for char in match[0])
        return re.sub("_+", "_", "".join(kept))

    return _NOT_IN_WORDS.sub(keep_marks, unicodedata.normalize("NFC", text)).strip("_.") or "_"


def make_clip(
    path: str,
    root: str,
    language: str,
    speaker: str | None = None,
    split: str | None = None,
    session: str | None = None,
    stated_seconds: float | None = None,
) -> Clip:
    """A whole file, with its path below `root` as its key. Its names are still as written."""
    key = _as_id(os.path.splitext(path.removeprefix(root.rstrip(os.sep) + os.sep))[0])
    utterance = Utterance(key, Recording(path))
    return Clip(utterance, language, speaker or None, split, session or None, stated_seconds)


def _distinct_ids(names: Iterable[str | None]) -> dict[str | None, str]:
    """An id for each name. Names that differ in more than the coding of accents get two ids."""
    composed = {name: unicodedata.normalize("NFC", name) for name in set(names) if name}
    id_of: dict[str, str] = {}
    taken = set()
    # A name that is an id already goes first, and so stays as it is.
    for name in sorted(set(composed.values()), key=lambda name: (_as_id(name) != name, name)):
        candidate, number = _as_id(name), 1
        while candidate in taken:
            number += 1
            candidate = f"{_as_id(name)}.{number}"
        taken.add(candidate)
        id_of[name] = candidate
    return {name: id_of[composed[name]] for name in composed}


def with_kaldi_names(clips: Sequence[Clip], corpus: str) -> list[Clip]:
    """Make each name one word, and start each key with its speaker, as Kaldi's sorting needs."""
    labels = {name: tidy_label(name) for name in sorted({clip.language for clip in clips})}
    spellings: dict[str, str] = {}
    for name, label in labels.items():
        composed = unicodedata.normalize("NFC", name)
        if spellings.setdefault(label, composed) != composed:
            raise LrtoolsError(
                f"{corpus} has both '{spellings[label]}' and '{name}'; use one spelling"
            )
    speakers = _distinct_ids(clip.speaker for clip in clips)
    sessions = _distinct_ids(clip.session for clip in clips)

    def renamed(clip: Clip) -> Clip:
        speaker, session = speakers.get(clip.speaker), sessions.get(clip.session)
        utterance = replace(clip.utterance, key=f"{speaker}-{clip.key}" if speaker else clip.key)
        return Clip(
            utterance, labels[clip.language], speaker, clip.split, session, clip.stated_seconds
        )

    return list(map(renamed, clips))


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
