"""Measuring, checking and splitting a corpus."""

import logging
import os
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from lrtools.audio.utterances import try_to_measure, without_failures
from lrtools.corpora.clip import SPLITS, Clip
from lrtools.corpora.digests import find_copies
from lrtools.corpora.groups import connected_groups, origins, stratified_group_split
from lrtools.corpora.kaldi import write_kaldi
from lrtools.corpora.layouts import read_corpus
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.files import refuse_to_overwrite
from lrtools.report.display import format_table

log = logging.getLogger(__name__)

SPLIT_SHARES = {"train": 0.6, "dev": 0.2, "eval": 0.2}


def measure_clips(clips: Sequence[Clip], skip_bad: bool) -> tuple[list[Clip], dict[str, float]]:
    """The readable clips, and the seconds of each by key."""
    measured = without_failures(try_to_measure([clip.utterance for clip in clips]), skip_bad)
    seconds = {utterance.key: length for utterance, length in measured}
    return [clip for clip in clips if clip.key in seconds], seconds


def warn_of_leaks(clips: Sequence[Clip], copies: dict[str, str]) -> None:
    """Name the speakers and the audio that the corpus itself puts in two splits."""
    speakers: dict[str, set[str | None]] = defaultdict(set)
    first_with: dict[Hashable, Clip] = {}
    pairs: dict[str, None] = {}
    for clip in clips:
        if clip.speaker:
            speakers[clip.speaker].add(clip.split)
        for mark in origins(clip, copies):
            if (other := first_with.setdefault(mark, clip)).split != clip.split:
                pairs[f"{other.path} ({other.split}) and {clip.path} ({clip.split})"] = None
    if shared := sorted(speaker for speaker, splits in speakers.items() if len(splits) > 1):
        message = "%d speaker(s) are in two splits, which flatters results: %s"
        log.warning(message, len(shared), name_some(shared))
    if pairs:
        message = "the same audio is in two splits, %d time(s): %s"
        log.warning(message, len(pairs), name_some(pairs, 3))


def with_splits(clips: list[Clip], copies: dict[str, str], seed: int) -> list[Clip]:
    """Keep the corpus's own splits. Make them if it has none; take a missing dev from train."""
    present = {clip.split for clip in clips}
    if present - {None}:
        warn_of_leaks(clips, copies)
    if "dev" in present or not present & {None, "train"}:
        return clips
    splits = SPLITS[:2] if "eval" in present else SPLITS
    free = [clip for clip in clips if clip.split != "eval"]
    if unknown := sum(not clip.speaker for clip in free):
        log.warning(
            "the speakers of %d of %d clips are unknown, so one voice may land in two splits and "
            "flatter results; name them with language/speaker/file folders or a speaker column",
            unknown,
            len(free),
        )
    shares = [SPLIT_SHARES[split] for split in splits]
    parts = stratified_group_split(
        [clip.language for clip in free], connected_groups(free, copies), shares, seed
    )
    dealt = {clip.key: splits[part] for clip, part in zip(free, parts, strict=True)}
    return [replace(clip, split=dealt.get(clip.key, clip.split)) for clip in clips]


def describe_corpus(clips: Sequence[Clip], seconds: dict[str, float]) -> str:
    """Hours, speakers and clips by language."""
    splits = [split for split in SPLITS if any(clip.split == split for clip in clips)]
    by_language = defaultdict(list)
    for clip in clips:
        by_language[clip.language].append(clip)
    rows = [["language", "hours", "speakers", "clips", *splits]]
    for language, own in [*sorted(by_language.items()), ("all", list(clips))]:
        hours = sum(seconds[clip.key] for clip in own) / 3600
        speakers = len({clip.speaker for clip in own} - {None})
        counts = [sum(clip.split == split for clip in own) for split in splits]
        cells = [language, f"{hours:.2f}", speakers or "unknown", len(own), *counts]
        rows.append(list(map(str, cells)))
    return format_table(rows)


def prepare_data(
    corpus: str, data_dir: str, seed: int, skip_bad: bool, allow_commands: bool
) -> str:
    """Write the whole corpus, and each split below it. Returns a description."""
    refuse_to_overwrite([corpus], [os.path.join(data_dir, split) for split in ("", *SPLITS)])
    clips, seconds = measure_clips(read_corpus(corpus, allow_commands), skip_bad)
    clips = with_splits(clips, find_copies(clips), seed)
    languages = {clip.language for clip in clips}
    for split in SPLITS:
        own = [replace(clip, split=None) for clip in clips if clip.split == split]
        if own:
            write_kaldi(os.path.join(data_dir, split), own, seconds)
        elif os.path.exists(stale := os.path.join(data_dir, split, "wav.scp")):
            raise LrtoolsError(
                f"{corpus} has no {split} set, but {stale} exists; remove that folder"
            )
        if absent := sorted(languages - {clip.language for clip in own}):
            log.warning("%s has no clips of %s", split, name_some(absent))
    write_kaldi(data_dir, clips, seconds)
    return describe_corpus(clips, seconds)
