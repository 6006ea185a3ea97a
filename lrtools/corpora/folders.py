"""A folder per language, which covers VoxLingua107 and CommonLanguage too."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from lrtools.corpora.clip import SPLIT_NAMES, Clip, make_clip, name_words, split_named_in
from lrtools.errors import LrtoolsError, name_some

log = logging.getLogger(__name__)

Place = tuple[str, ...]
"""The folders between the root and a file."""

_UNINFORMATIVE = {"audio", "audios", "clips", "data", "flac", "mp3", "recordings", "wav", "wavs"}
_ALSO_NAMES = {"dev", "val"}  # Of people, and of languages
_VOXLINGUA_NAME = re.compile(r"(.+)__U__S\d+---[\d.]+-[\d.]+\.\w+")


def is_surely_split(folder: str) -> bool:
    return any(word in SPLIT_NAMES.keys() - _ALSO_NAMES for word in name_words(folder))


def _refusal(root: str, odd: Iterable[Sequence[str]], fault: str) -> LrtoolsError:
    folders = name_some(sorted({os.path.join(root, *place, "") for place in odd}), 3)
    return LrtoolsError(
        f"{folders}: {fault}; arrange the audio as LANGUAGE/SPLIT/SPEAKER/FILE or as "
        "SPLIT/LANGUAGE/SPEAKER/FILE (splits and speakers are optional), or list it in a manifest"
    )


def _splits_at_top(places: set[Place], is_voxlingua: bool, root: str) -> dict[str, str]:
    """The split of each top folder that is one, and not a language."""
    below: dict[str, set[str]] = defaultdict(set)
    for place in places:
        below[place[0]].update(place[1:2])
    named = {top: split for top in below if (split := split_named_in(top))}
    languages = below.keys() - named.keys()
    splits = {}
    for top, split in sorted(named.items()):
        # VoxLingua107's dev set may hold only languages whose training sets were not fetched.
        holds_languages = below[top] if is_voxlingua else below[top] & languages
        if holds_languages or not languages:
            splits[top] = split
        elif is_surely_split(top):
            others = name_some(sorted(languages))
            raise _refusal(root, [[top]], f"this looks like a split, but stands beside {others}")
        else:
            log.warning("%s is read as a language, since it holds no language folders", top)
    if languages and "train" in splits.values():
        raise _refusal(root, ([top] for top in languages), "this is beside the splits, but in none")
    if len(splits) > 1 and not languages:
        for top in splits:
            if below[top] and not any(
                below[top] & below[other] for other in splits if other != top
            ):
                raise _refusal(root, [[top]], "no other split has any of its folders as a language")
    if is_voxlingua and "eval" not in splits.values():  # Its dev set is its only test set.
        splits = {top: "eval" if split == "dev" else split for top, split in splits.items()}
    return splits


def _languages_with_splits(places: set[Place], root: str) -> set[str]:
    """The languages whose sub-folders are splits, and not speakers."""
    second = {place[1] for place in places if place[1:]}
    if not any(map(is_surely_split, second)) and not all(map(split_named_in, second)):
        return set()
    in_splits = {place for place in places if place[1:] and split_named_in(place[1])}
    languages = {place[0] for place in in_splits}
    if strays := [place[:2] for place in places - in_splits if place[0] in languages]:
        raise _refusal(root, strays, "this audio is beside the splits, but in none")
    if languages and (others := sorted({place[0] for place in places} - languages)):
        log.warning("%s: no split folders, so all of the audio is in train", name_some(others))
    return languages


def _labels_of_places(
    places: set[Place], is_voxlingua: bool, root: str
) -> Mapping[Place, tuple[str, str | None, str | None]]:
    """The language, speaker and split that each place stands for."""
    top_splits = _splits_at_top(places, is_voxlingua, root)
    split_languages = _languages_with_splits({p for p in places if p[0] not in top_splits}, root)
    labels = {}
    for place in sorted(places):
        split = "train" if top_splits or split_languages else None
        rest = list(place)
        if place[0] in top_splits:
            split = top_splits[rest.pop(0)]
        elif place[0] in split_languages:
            split = split_named_in(rest.pop(1))
        if not rest:
            raise _refusal(root, [place], "no folder or table gives the language of this audio")
        if any(is_surely_split(name) and split_named_in(name) != split for name in rest):
            raise _refusal(root, [place], "a folder here looks like a split, but is out of place")
        labels[place] = rest[0], rest[1] if rest[1:] else None, split
    return labels


def read_folders(root: str, audio: Sequence[str]) -> list[Clip]:
    """`language/[speaker/]file`, with an optional split folder before or after the language."""
    names_in: dict[str, list[str]] = defaultdict(list)
    for folder, name in map(os.path.split, audio):
        names_in[folder].append(name)
    place_of: dict[str, Place] = {}
    loose = []
    for folder, names in names_in.items():
        parts = os.path.relpath(folder, root).split(os.sep)
        if place := tuple(p for p in parts if p != os.curdir and p.lower() not in _UNINFORMATIVE):
            place_of[folder] = place
        else:
            loose += names
    if loose and place_of:
        log.warning("left out audio that is in no language's folder: %s", name_some(loose))

    is_voxlingua = any(_VOXLINGUA_NAME.fullmatch(names[0]) for names in names_in.values())
    labels = _labels_of_places(set(place_of.values()), is_voxlingua, root)
    clips = []
    for folder, place in place_of.items():
        language, speaker, split = labels[place]
        for name in names_in[folder]:
            video = _VOXLINGUA_NAME.fullmatch(name)  # One video's voices stay together.
            path = os.path.join(folder, name)
            clips.append(make_clip(path, root, language, video[1] if video else speaker, split))
    return clips
