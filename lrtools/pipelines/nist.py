"""Data directories for the LRE03 and LRE09 recipes, and NIST's trial list."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lrtools.corpora.clip import Clip, with_unique_keys
from lrtools.corpora.groups import deal, find_copies, link
from lrtools.corpora.kaldi import write_kaldi
from lrtools.corpora.layouts import read_corpus
from lrtools.corpora.nist import lre03, lre09
from lrtools.corpora.nist.tree import Tree
from lrtools.corpora.pieces import NOMINAL_SECONDS, cut, excerpt, nominal_duration
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.display import format_table
from lrtools.formats.lists import read_labels, write_lines
from lrtools.formats.scores import read_scores
from lrtools.pipelines.corpus import measure_clips, warn_of_leaks

log = logging.getLogger(__name__)

MOCK_MARK = "MOCK.txt"
_LONGEST_SEGMENT = 60  # Seconds. A longer development recording is cut into test segments.


@dataclass
class _Set:
    """The clips of one data directory, with their seconds and nominal durations by key."""

    clips: list[Clip] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)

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

    def cell_counts(self) -> Counter[tuple[str, str]]:
        return Counter((clip.language, self.groups.get(clip.key, "")) for clip in self.clips)


def _segments(listed: Sequence[tuple[Clip, str | None]]) -> _Set:
    _, seconds = measure_clips([clip for clip, _ in listed], skip_bad=False)
    segments = _Set()
    for clip, group in listed:
        segments.add(clip, seconds[clip.key], group or str(nominal_duration(seconds[clip.key])))
    return segments


def _pieces(clips: Sequence[Clip], piece_seconds: float) -> _Set:
    _, seconds = measure_clips(clips, skip_bad=False)
    pieces = _Set()
    for clip in clips:
        for piece, length in cut(clip, seconds[clip.key], piece_seconds):
            pieces.add(piece, length)
    return pieces


def _report_missing(what: str, allow_missing: bool) -> None:
    if not allow_missing:
        raise LrtoolsError(f"{what}; add what is missing, or run on the rest with --allow-missing")
    log.warning(
        "%s; going on with the rest, so the figures are not comparable with the paper's", what
    )


def _usable_targets(
    targets: Sequence[str], usable: Iterable[str], lacking: str, allow_missing: bool
) -> set[str]:
    kept = set(targets) & set(usable)
    if len(kept) < 2:
        raise LrtoolsError(
            f"all but {len(kept)} of the target languages {lacking}; check the corpora"
        )
    if missing := sorted(set(targets) - kept):
        _report_missing(f"{', '.join(missing)}: {lacking}", allow_missing)
    return kept


def _write(
    data_dir: str, sets: Mapping[str, _Set], root: str, title: str, folds: Mapping[str, int]
) -> str:
    """Write the directories, and return their counts by language and duration."""
    columns: dict[str, Counter[str]] = {}
    for name, one in sets.items():
        extra: dict[str, Mapping[str, object]] = {"utt2group": one.groups} if one.groups else {}
        extra |= {"utt2fold": folds} if folds and name == "dev" else {}
        write_kaldi(os.path.join(data_dir, name), one.clips, one.seconds, extra)
        for (language, group), count in sorted(
            one.cell_counts().items(), key=lambda c: int(c[0][1] or 0)
        ):
            columns.setdefault(f"{name} {group}s" if group else name, Counter())[language] = count
    if os.path.exists(os.path.join(root, MOCK_MARK)):
        title = f"MOCK data in the layout of {title}: these are not NIST results"
    write_lines(os.path.join(data_dir, "source.txt"), [f"{title}."])
    languages = sorted({language for counts in columns.values() for language in counts})
    rows = [
        [language, *(str(counts[language]) for counts in columns.values())]
        for language in languages
    ]
    return format_table(
        [["language", *columns], *rows, ["all", *(str(c.total()) for c in columns.values())]]
    )


def prepare_lre03(
    callfriend: Sequence[str], root: str, data_dir: str, piece_seconds: float, allow_missing: bool
) -> str:
    tree, calls = Tree(root), lre03.read_callfriend(callfriend)
    if absent := [
        f"LDC96S{n} ({language})" for n, language in lre03.CALLFRIEND.items() if n not in calls
    ]:
        where = f"in {', '.join(callfriend)}" if callfriend else "given (--callfriend)"
        _report_missing(
            f"no train partition of CallFriend's {', '.join(absent)} is {where}", allow_missing
        )
    sets = {part: _segments(lre03.read_segments(tree, name)) for part, name in lre03.SETS.items()}
    train, dev = ({clip.language for clip in sets[part].clips} for part in ("train", "dev"))
    targets = _usable_targets(
        lre03.TARGETS, train & dev, "are not in both lid96d1 and lid96e1", allow_missing
    )
    sets["train"].keep(targets)
    sets["dev"].keep(targets)
    sides = [side for own in calls.values() for call in own for side in lre03.both_sides(call)]
    if not sides:
        log.warning("with no CallFriend, the UBM is trained on lid96d1")
    background = _pieces(sides or sets["train"].clips, piece_seconds)
    return _write(data_dir, {"ubm": background} | sets, root, "NIST LRE03", {})


def _read_for_lre09(corpora: Sequence[str], names: Mapping[str, str], part: str) -> list[Clip]:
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
        log.warning(
            "left out of %s, as no LRE09 target (--language-map renames): %s",
            part,
            name_some(others, 50),
        )
    return with_unique_keys(clip for clip in clips if clip.language in lre09.TARGETS)


def _development_set(clips: Sequence[Clip]) -> _Set:
    _, seconds = measure_clips(clips, skip_bad=False)
    segments = _Set()
    for clip in clips:
        if (length := seconds[clip.key]) <= _LONGEST_SEGMENT:
            segments.add(clip, length, str(nominal_duration(length)))
            continue
        for piece, _ in cut(clip, length, _LONGEST_SEGMENT):  # Each is over 30 s long.
            for nominal in NOMINAL_SECONDS:
                segments.add(excerpt(piece, (30 - nominal) / 2, nominal), nominal, str(nominal))
    return segments


def prepare_lre09(
    train: Sequence[str],
    dev: Sequence[str],
    root: str,
    key: str | None,
    columns: Mapping[str, int],
    language_map: str | None,
    data_dir: str,
    piece_seconds: float,
    allow_missing: bool,
    seed: int,
) -> str:
    names = read_labels(language_map) if language_map else {}
    evaluation = _segments(lre09.read_segments(Tree(root), key, columns))
    training = _pieces(_read_for_lre09(train, names, "train"), piece_seconds)
    development = _development_set(_read_for_lre09(dev, names, "dev"))
    both = [replace(c, split="train") for c in training.clips] + [
        replace(c, split="dev") for c in development.clips
    ]
    copies = find_copies(both)
    warn_of_leaks(both, copies)

    cells = [f"{clip.language} {development.groups[clip.key]}" for clip in development.clips]
    halves = deal(cells, link(development.clips, copies), [1, 1], seed).tolist()
    filled, durations = set(zip(cells, halves, strict=True)), set(evaluation.groups.values())
    usable = [
        language
        for language in {clip.language for clip in training.clips}
        if all((f"{language} {group}", half) in filled for group in durations for half in (0, 1))
    ]
    lacking = "have no training data, or lack dev segments of some duration from two speakers"
    targets = _usable_targets(lre09.TARGETS, usable, lacking, allow_missing)
    folds = {clip.key: half + 1 for clip, half in zip(development.clips, halves, strict=True)}
    training.keep(targets)
    development.keep(targets)
    development.clips = [c for c in development.clips if development.groups[c.key] in durations]
    sets = {"train": training, "dev": development, "eval": evaluation}
    return _write(data_dir, sets, root, "NIST LRE09", folds)


def write_trials(llrs: str, output: str, form: str) -> None:
    scores = read_scores(llrs)
    pattern = (
        "{} closed-set {} {} {:.6f}" if form == "lre09" else "general_lr {} closed_set {} {} {:.6f}"
    )
    write_lines(
        output,
        (
            pattern.format(language, utterance, "t" if llr > 0 else "f", llr)
            for utterance, row in zip(scores.utterances, scores.values.tolist(), strict=True)
            for language, llr in zip(scores.languages, row, strict=True)
        ),
    )
