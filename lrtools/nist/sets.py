"""The sets of an evaluation, and their data directories."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from lrtools.corpora.clip import Clip
from lrtools.corpora.kaldi import write_kaldi
from lrtools.corpora.pieces import cut, nominal_duration
from lrtools.errors import LrtoolsError
from lrtools.formats.data_tables import refuse_foreign_directory
from lrtools.formats.lists import write_lines
from lrtools.metrics.outcome import in_natural_order
from lrtools.report.display import format_table
from lrtools.stages.data.prepare import measure_clips

log = logging.getLogger(__name__)

MOCK_MARK = "MOCK.txt"


@dataclass
class ClipSet:
    """The clips of one data directory, with their seconds, nominal durations and folds by key."""

    clips: list[Clip] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    folds: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of_segments(cls, listed: Sequence[tuple[Clip, str | None]]) -> "ClipSet":
        """Test segments. Where no nominal duration is listed, the length decides."""
        _, seconds = measure_clips([clip for clip, _ in listed], skip_bad=False)
        segments = cls()
        for clip, group in listed:
            length = seconds[clip.key]
            segments.add(clip, length, group or str(nominal_duration(length)))
        return segments

    @classmethod
    def of_pieces(cls, clips: Sequence[Clip], piece_seconds: float) -> "ClipSet":
        _, seconds = measure_clips(clips, skip_bad=False)
        pieces = cls()
        for clip in clips:
            for piece, length in cut(clip, seconds[clip.key], piece_seconds):
                pieces.add(piece, length)
        return pieces

    @property
    def languages(self) -> set[str]:
        return {clip.language for clip in self.clips}

    def add(self, clip: Clip, seconds: float, group: str | None = None) -> None:
        if clip.key in self.seconds:
            raise LrtoolsError(
                f"{clip.key} ({clip.path}) is listed twice; remove one line of the key"
            )
        self.clips.append(clip)
        self.seconds[clip.key] = seconds
        if group:
            self.groups[clip.key] = group

    def keep(self, languages: Collection[str]) -> None:
        self.clips = [clip for clip in self.clips if clip.language in languages]


def report_missing(what: str, allow_missing: bool) -> None:
    if not allow_missing:
        raise LrtoolsError(f"{what}; add what is missing, or run on the rest with --allow-missing")
    log.warning(
        "%s; going on with the rest, so the figures are not comparable with the paper's", what
    )


def usable_targets(
    targets: Sequence[str], usable: Iterable[str], lacking: str, allow_missing: bool
) -> set[str]:
    """`lacking` says what is wrong with the others."""
    kept = set(targets) & set(usable)
    if len(kept) < 2:
        raise LrtoolsError(
            f"all but {len(kept)} of the target languages {lacking}; check the corpora"
        )
    if missing := sorted(set(targets) - kept):
        report_missing(f"{', '.join(missing)}: {lacking}", allow_missing)
    return kept


def refuse_foreign_sets(data_dir: str, names: Iterable[str]) -> None:
    for name in names:
        refuse_foreign_directory(os.path.join(data_dir, name))


def write_sets(data_dir: str, sets: Mapping[str, ClipSet], root: str, title: str) -> None:
    """Write a directory for each, and `source.txt`, which heads the recipe's results."""
    for name, one in sets.items():
        tables: dict[str, Mapping[str, object]] = {"utt2group": one.groups, "utt2fold": one.folds}
        extra = {table: values for table, values in tables.items() if values}
        write_kaldi(os.path.join(data_dir, name), one.clips, one.seconds, extra)
    if os.path.exists(os.path.join(root, MOCK_MARK)):
        title = f"MOCK data in the layout of {title}: these are not NIST results"
    write_lines(os.path.join(data_dir, "source.txt"), [f"{title}."])


def describe_sets(sets: Mapping[str, ClipSet]) -> str:
    """A table of the clips by language, set and duration."""
    columns: dict[str, Counter[str]] = {}
    for name, one in sets.items():
        for group in in_natural_order(one.groups.get(clip.key, "") for clip in one.clips):
            own = (clip for clip in one.clips if one.groups.get(clip.key, "") == group)
            columns[f"{name} {group}s" if group else name] = Counter(clip.language for clip in own)
    rows = [["language", *columns]]
    for language in sorted({language for one in sets.values() for language in one.languages}):
        rows.append([language, *(str(counts[language]) for counts in columns.values())])
    rows.append(["all", *(str(counts.total()) for counts in columns.values())])
    return format_table(rows)
