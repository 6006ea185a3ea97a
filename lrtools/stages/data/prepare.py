"""Measuring, checking and splitting a corpus."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from lrtools.audio.utterances import try_to_measure, without_failures
from lrtools.corpora.clip import SPLITS, Clip, is_whole
from lrtools.corpora.digests import find_copies
from lrtools.corpora.flaws import warn_of_leaks as warn_of_leaks
from lrtools.corpora.flaws import warn_of_shortcuts
from lrtools.corpora.groups import connected_groups, stratified_group_split
from lrtools.corpora.kaldi import write_kaldi
from lrtools.corpora.layouts import read_corpus
from lrtools.corpora.pieces import cut
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.data_tables import refuse_foreign_directory, write_data_tables
from lrtools.formats.files import refuse_to_overwrite
from lrtools.report.display import format_table

log = logging.getLogger(__name__)

SPLIT_SHARES = {"train": 0.6, "dev": 0.2, "eval": 0.2}


def _trusted_seconds(clip: Clip) -> float | None:
    """The length that the corpus states, unless the file is missing or empty."""
    if not clip.stated_seconds or not is_whole(clip.utterance):
        return None
    if clip.utterance.recording.is_file and not (
        os.path.isfile(clip.path) and os.path.getsize(clip.path)
    ):
        return None
    return clip.stated_seconds


def measure_clips(clips: Sequence[Clip], skip_bad: bool) -> tuple[list[Clip], dict[str, float]]:
    """The readable clips, and the seconds of each by key.

    A clip whose length the corpus states is not opened, so any damage shows when it is decoded.
    """
    lengths = [(clip.utterance, _trusted_seconds(clip)) for clip in clips]
    stated = [(utterance, length) for utterance, length in lengths if length]
    unknown = [utterance for utterance, length in lengths if not length]
    results = chain(stated, try_to_measure(unknown) if unknown else ())
    seconds = {utterance.key: length for utterance, length in without_failures(results, skip_bad)}
    return [clip for clip in clips if clip.key in seconds], seconds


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
            "make the results too good; name them with language/speaker/file folders or a "
            "speaker column",
            unknown,
            len(free),
        )
    shares = [SPLIT_SHARES[split] for split in splits]
    languages = [clip.language for clip in free]
    parts = stratified_group_split(languages, connected_groups(free, copies), shares, seed)
    split_of = {clip.key: splits[part] for clip, part in zip(free, parts, strict=True)}
    return [replace(clip, split=split_of.get(clip.key, clip.split)) for clip in clips]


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


def _in_pieces(
    clips: Sequence[Clip], seconds: dict[str, float], longest: float
) -> tuple[list[Clip], dict[str, float]]:
    pieces, lengths = [], {}
    for clip in clips:
        for piece, length in cut(clip, seconds[clip.key], longest):
            pieces.append(piece)
            lengths[piece.key] = length
    if len(lengths) < len(pieces):  # Only where the corpus's own ids end in such times
        raise LrtoolsError("a piece would get the id of another utterance; rename that one")
    return pieces, lengths


def _report_absent_languages(clips: Sequence[Clip]) -> None:
    languages = {clip.language for clip in clips}
    for split in SPLITS:
        if absent := sorted(languages - {clip.language for clip in clips if clip.split == split}):
            # Published dev and eval sets often cover only some of the languages.
            level = logging.WARNING if split == "train" else logging.INFO
            log.log(level, "%s has no clips of %s", split, name_some(absent))


def prepare_data(
    corpus: str,
    data_dir: str,
    seed: int,
    skip_bad: bool,
    allow_commands: bool,
    piece_seconds: float | None = None,
) -> str:
    """Write the whole corpus, and each split below it. Returns a description."""
    folders = {split: os.path.join(data_dir, split) for split in SPLITS}
    refuse_to_overwrite([corpus], [data_dir, *folders.values()])
    for folder in [data_dir, *folders.values()]:
        refuse_foreign_directory(folder)

    clips, seconds = measure_clips(read_corpus(corpus, allow_commands), skip_bad)
    copies = find_copies(clips)
    warn_of_shortcuts(clips, copies)
    clips = with_splits(clips, copies, seed)
    _report_absent_languages(clips)
    if piece_seconds:
        clips, seconds = _in_pieces(clips, seconds, piece_seconds)

    write_kaldi(data_dir, clips, seconds)  # First, since it meets any name that cannot be written
    for split, folder in folders.items():
        if own := [replace(clip, split=None) for clip in clips if clip.split == split]:
            write_kaldi(folder, own, seconds)
        elif os.path.exists(os.path.join(folder, "wav.scp")):  # An earlier run's
            write_data_tables(folder, {})
    return describe_corpus(clips, seconds)
