"""Warnings about a corpus whose results would be better than they should be."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from itertools import combinations

from lrtools.audio.decode import open_sound
from lrtools.corpora.clip import Clip
from lrtools.corpora.groups import origins
from lrtools.errors import LrtoolsError, name_some
from lrtools.utterance import Recording

log = logging.getLogger(__name__)

_FILES_PER_LANGUAGE = 12
_LEAST_OVERLAP = 0.25  # The share of two languages' files that must be alike


def warn_of_leaks(clips: Sequence[Clip], copies: Mapping[str, str]) -> None:
    """Name the speakers and the audio that the corpus itself puts in two splits."""
    splits_of: dict[str, set[str | None]] = defaultdict(set)
    first_with: dict[Hashable, Clip] = {}
    pairs: dict[str, None] = {}
    for clip in clips:
        if clip.speaker:
            splits_of[clip.speaker].add(clip.split)
        for origin in origins(clip, copies):
            if (other := first_with.setdefault(origin, clip)).split != clip.split:
                pairs[f"{other.path} ({other.split}) and {clip.path} ({clip.split})"] = None
    if shared := sorted(speaker for speaker, splits in splits_of.items() if len(splits) > 1):
        message = "%d speaker(s) are in two splits, which makes the results too good: %s"
        log.warning(message, len(shared), name_some(shared))
    if pairs:
        message = "the same audio is in two splits, %d time(s): %s"
        log.warning(message, len(pairs), name_some(pairs, 3))


def _warn_of_two_labels(clips: Sequence[Clip], copies: Mapping[str, str]) -> None:
    """Other parts or channels of one recording may well be in other languages."""
    first_with: dict[Hashable, Clip] = {}
    pairs = []
    for clip in clips:
        utterance = clip.utterance
        part = utterance.start, utterance.end, utterance.channel, utterance.recording.side
        other = first_with.setdefault((copies.get(clip.path, clip.path), part), clip)
        if other.language != clip.language:
            pairs.append(f"{other.path} ({other.language}) and {clip.path} ({clip.language})")
    if pairs:
        message = "the same audio is under two languages, %d time(s); keep one of each: %s"
        log.warning(message, len(pairs), name_some(pairs, 3))


def _sample_forms(recordings: Sequence[Recording]) -> dict[str, list[str]]:
    """The codec and the sample rate of a few of the recordings."""
    forms: dict[str, list[str]] = {"codec": [], "sample rate": []}
    for recording in recordings[:: len(recordings) // _FILES_PER_LANGUAGE + 1]:
        # A bad file is reported when it is measured or decoded.
        with suppress(LrtoolsError), open_sound(recording) as sound:
            forms["codec"].append(sound.coding)
            forms["sample rate"].append(f"{sound.rate} Hz")
    return forms


def _overlap(first: Sequence[str], second: Sequence[str]) -> float:
    """From 0, if no value is in both, to 1, if each value has the same share of both."""
    shares = ((first.count(v) / len(first), second.count(v) / len(second)) for v in set(first))
    return sum(map(min, shares))


def _warn_of_telling_forms(clips: Sequence[Clip]) -> None:
    files: dict[str, dict[Recording, None]] = defaultdict(dict)
    for clip in clips:
        if clip.utterance.recording.is_file:
            files[clip.language][clip.utterance.recording] = None
    forms = {language: _sample_forms(list(files[language])) for language in sorted(files)}
    for trait in ("codec", "sample rate"):
        values = {language: own[trait] for language, own in forms.items() if own[trait]}
        if all(_overlap(*pair) >= _LEAST_OVERLAP for pair in combinations(values.values(), 2)):
            continue
        languages_with = defaultdict(list)
        for language, own in values.items():
            languages_with[Counter(own).most_common(1)[0][0]].append(language)
        log.warning(
            "the %s gives the language away (%s), so a model may learn that instead of the "
            "speech; give every language audio of the same kinds",
            trait,
            "; ".join(f"{value}: {name_some(names)}" for value, names in languages_with.items()),
        )


def warn_of_shortcuts(clips: Sequence[Clip], copies: Mapping[str, str]) -> None:
    """Name audio that has two languages, and a codec or rate that tells the languages apart."""
    _warn_of_two_labels(clips, copies)
    _warn_of_telling_forms(clips)
