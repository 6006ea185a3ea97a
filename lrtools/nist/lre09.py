"""Data directories for the LRE09 recipe."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lrtools.corpora.clip import SPLITS, Clip, with_unique_keys
from lrtools.corpora.digests import find_copies
from lrtools.corpora.flaws import warn_of_leaks
from lrtools.corpora.groups import connected_groups, stratified_group_split
from lrtools.corpora.layouts import read_corpus
from lrtools.corpora.pieces import NOMINAL_SECONDS, cut, excerpt, nominal_duration
from lrtools.errors import name_some
from lrtools.formats.files import refuse_to_overwrite
from lrtools.formats.lists import read_labels
from lrtools.nist import lre09_discs as lre09
from lrtools.nist.sets import (
    ClipSet,
    describe_sets,
    refuse_foreign_sets,
    usable_targets,
    write_sets,
)
from lrtools.nist.tree import Tree
from lrtools.stages.data.prepare import measure_clips

log = logging.getLogger(__name__)

_LONGEST_SEGMENT = 60  # Seconds. A longer development recording is cut into test segments.


def _read_targets(corpora: Sequence[str], names: Mapping[str, str], part: str) -> list[Clip]:
    """The clips in target languages. The user wrote these lists, so their commands may run."""
    clips = []
    for corpus in corpora:
        listed = read_corpus(corpus, allow_commands=True)
        if own := [clip for clip in listed if clip.split == part]:
            log.info("%s has splits, so its %s rows are used", corpus, part)
        for clip in own or listed:
            language = lre09.target_name(names.get(clip.language, clip.language))
            clips.append(replace(clip, language=language, split=None))
    if others := sorted({clip.language for clip in clips} - set(lre09.TARGETS)):
        shown = name_some(others, 50)
        message = "left out of %s, because they are not LRE09 targets (see --language-map): %s"
        log.warning(message, part, shown)
    return with_unique_keys(clip for clip in clips if clip.language in lre09.TARGETS)


def _development_set(clips: Sequence[Clip]) -> ClipSet:
    _, seconds = measure_clips(clips, skip_bad=False)
    segments = ClipSet()
    for clip in clips:
        if (length := seconds[clip.key]) <= _LONGEST_SEGMENT:
            segments.add(clip, length, str(nominal_duration(length)))
            continue
        for piece, _ in cut(clip, length, _LONGEST_SEGMENT):  # Each is over 30 s long.
            for nominal in NOMINAL_SECONDS:
                segments.add(excerpt(piece, (30 - nominal) / 2, nominal), nominal, str(nominal))
    return segments


def _halve(development: ClipSet, copies: dict[str, str], seed: int) -> dict[str, int]:
    """Fold 1 or 2 for each clip, evenly by language and duration, with no voice in both."""
    clips = development.clips
    cells = [f"{clip.language} {development.groups[clip.key]}" for clip in clips]
    halves = stratified_group_split(cells, connected_groups(clips, copies), [1, 1], seed).tolist()
    return {clip.key: half + 1 for clip, half in zip(clips, halves, strict=True)}


def _calibratable(development: ClipSet, durations: set[str]) -> set[str]:
    """The languages that have every duration in both folds."""
    groups, folds = development.groups, development.folds
    filled = {(clip.language, groups[clip.key], folds[clip.key]) for clip in development.clips}
    return {
        language
        for language in development.languages
        if all((language, group, fold) in filled for group in durations for fold in (1, 2))
    }


def prepare_lre09(
    data_dir: str,
    *,
    train: Sequence[str],
    dev: Sequence[str],
    root: str,
    key: str | None,
    key_columns: Mapping[str, int],
    language_map: str | None,
    piece_seconds: float,
    allow_missing: bool,
    seed: int,
) -> str:
    """Returns a description of the sets."""
    refuse_to_overwrite([*train, *dev], [os.path.join(data_dir, name) for name in SPLITS])
    refuse_foreign_sets(data_dir, SPLITS)
    names = read_labels(language_map) if language_map else {}
    evaluation = ClipSet.of_segments(lre09.read_segments(Tree(root), key, key_columns))
    training = ClipSet.of_pieces(_read_targets(train, names, "train"), piece_seconds)
    development = _development_set(_read_targets(dev, names, "dev"))
    both = [replace(clip, split="train") for clip in training.clips]
    both += [replace(clip, split="dev") for clip in development.clips]
    copies = find_copies(both)
    warn_of_leaks(both, copies)

    development.folds = _halve(development, copies, seed)
    durations = set(evaluation.groups.values())
    usable = training.languages & _calibratable(development, durations)
    lacking = "have no training data, or lack dev segments of some duration from two speakers"
    targets = usable_targets(lre09.TARGETS, usable, lacking, allow_missing)
    training.keep(targets)
    development.keep(targets)
    development.clips = [c for c in development.clips if development.groups[c.key] in durations]
    sets = {"train": training, "dev": development, "eval": evaluation}
    write_sets(data_dir, sets, root, "NIST LRE09")
    return describe_sets(sets)
