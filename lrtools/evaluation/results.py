"""One table of several systems' figures, as a paper prints it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lrtools.errors import LrtoolsError
from lrtools.evaluation.of_scores import require_same_languages, warn_about, with_speakers
from lrtools.formats.lists import read_text
from lrtools.formats.text_table import is_number, named_cells, parse_number, parse_table
from lrtools.metrics.comparison import compare, relative_gain
from lrtools.metrics.outcome import Outcome
from lrtools.metrics.summary import Figures, summarise_with_groups
from lrtools.report.display import format_table
from lrtools.report.markup import format_latex, format_markdown, format_tsv
from lrtools.report.tables import HEADINGS, LATER_COSTS, MAIN_FIGURES, Rows, cell, numbers

POOLED = "pooled"
_FORMATTERS = {
    "text": format_table,
    "tsv": format_tsv,
    "markdown": format_markdown,
    "latex": format_latex,
}

Published = Mapping[tuple[str, str], Mapping[str, str]]  # By system and group, then by figure


@dataclass(frozen=True)
class _Line:
    title: str
    group: str
    utterances: int
    figures: Figures
    published: Mapping[str, str] = field(default_factory=dict)
    sign: str = ""  # "+" for a change
    is_relative: bool = False


def _read_published(path: str) -> Published:
    table = parse_table(read_text(path), path, lambda names: {"system", "group"} <= set(names))
    names = [name.lower() for name in table.names] if table else []
    if not table or not set(names) <= {"system", "group", "", *HEADINGS}:
        raise LrtoolsError(f"{path}: start with 'system', 'group' and any of {', '.join(HEADINGS)}")
    published = {}
    for _, row in named_cells(table, names, path):
        figures = {name: text for name, text in row.items() if name in HEADINGS and text}
        published[row["system"], row["group"]] = figures
    return published


def _by_group(figures: Figures) -> list[tuple[str, Figures]]:
    """The longest duration first, as NIST's results are printed."""
    return [*reversed(figures["groups"].items()), (POOLED, figures)]


def _published_gains(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    gains = {}
    for name in before.keys() & after.keys():
        if is_number(before[name]) and is_number(after[name]):
            gain = relative_gain(name, parse_number(before[name]), parse_number(after[name]))
            gains[name] = f"{100 * gain:+.2f}"
    return gains


def _comparison_lines(
    baseline: Outcome, other: Outcome, published: Published, seed: int
) -> Iterator[_Line]:
    by_group = _by_group(compare(baseline, other, seed))
    title = f"{other.name} minus {baseline.name}"
    for group, one in by_group:
        yield _Line(title, group, one["utterances"], one["difference"], sign="+")
    title = f"{other.name}, relative gain %"
    for group, one in by_group:
        before, after = (published.get((system.name, group), {}) for system in (baseline, other))
        gains = _published_gains(before, after)
        yield _Line(title, group, one["utterances"], one["relative_gain"], gains, "+", True)


def _rows(lines: Sequence[_Line], names: Sequence[str], splits_intervals: bool) -> Rows:
    """With `splits_intervals`, each end of an interval has a column, so that cells are numbers."""
    cited = {name for line in lines for name in line.published}
    has_groups = any(line.group != POOLED for line in lines)
    has_intervals = any("intervals" in line.figures for line in lines)
    has_open_set = any("open_set" in line.figures for line in lines)

    def cells(line: _Line, figures: Figures, name: str, heading: str) -> dict[str, str]:
        if not splits_intervals:
            return {heading: cell(figures, name, line.sign, line.is_relative)}
        headings = [heading, f"{heading} low", f"{heading} high"] if has_intervals else [heading]
        texts = numbers(figures, name, line.sign, line.is_relative)
        return dict.fromkeys(headings, "-") | dict(zip(headings, texts, strict=False))

    rows = []
    for line in lines:
        row = {"system": line.title}
        if has_groups:
            row["group"] = line.group
        row["segments"] = str(line.utterances)
        for name in names:
            row |= cells(line, line.figures, name, HEADINGS[name])
            if name in cited:
                row[f"(paper {HEADINGS[name]})"] = line.published.get(name, "-")
        if has_open_set:
            # A group with no out-of-set utterance has the same figures in both conditions.
            open_set = {} if line.sign else line.figures.get("open_set", line.figures)
            row["open-set segments"] = str(open_set.get("utterances", "-"))
            for name in ("eer", "cavg"):
                row |= cells(line, open_set, name, f"open-set {HEADINGS[name]}")
        rows.append(row)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def results_table(
    outcomes: Sequence[Outcome],
    baseline_name: str | None,
    published_path: str | None,
    form: str,
    seed: int,
) -> str:
    """A row per system and group, and then each system's changes from the baseline."""
    published = _read_published(published_path) if published_path else {}
    warn_about(outcomes)
    if baseline_name:
        require_same_languages(outcomes)
        outcomes = list(map(with_speakers, outcomes))
    lines = []
    for outcome in outcomes:
        for group, one in _by_group(summarise_with_groups(outcome, seed)):
            in_paper = published.get((outcome.name, group), {})
            lines.append(_Line(outcome.name, group, one["utterances"], one, in_paper))
    if baseline_name:
        others = {outcome.name: outcome for outcome in outcomes}
        baseline = others.pop(baseline_name)
        for other in others.values():
            lines += _comparison_lines(baseline, other, published, seed)

    later = [name for name in LATER_COSTS if any(name in line.figures for line in lines)]
    names = [*MAIN_FIGURES, *later, "cross_entropy"] if later else MAIN_FIGURES
    return _FORMATTERS[form](_rows(lines, names, splits_intervals=form == "tsv"))
