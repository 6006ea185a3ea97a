"""Figures as rows of text, which the terminal and the HTML page share."""

import math
from collections.abc import Collection, Mapping, Sequence

from lrtools.metrics.summary import Figures
from lrtools.report.display import format_table

Rows = list[list[str]]

HEADINGS = {
    "eer": "EER %",
    "mean_eer": "mean EER %",
    "cavg": "Cavg %",
    "min_cavg": "min Cavg %",
    "cllr": "Cllr",
    "accuracy": "accuracy %",
    "cross_entropy": "cross-entropy",
    "cprimary": "Cprimary",
    "min_cprimary": "min Cprimary",
    "cluster_cavg": "cluster Cavg %",
    "cost": "cost %",
    "precision": "precision %",
}
MAIN_FIGURES = ("eer", "cavg", "min_cavg", "cllr", "accuracy")
LATER_COSTS = ("cprimary", "min_cprimary", "cluster_cavg")  # Of NIST's evaluations since 2015
_OVERALL = ("eer", "mean_eer", "cavg", "min_cavg", "cllr", "accuracy")
_BY_LANGUAGE = ("eer", "cost", "accuracy", "precision")
_NOT_PERCENTAGES = {"cllr", "cross_entropy", "cprimary", "min_cprimary"}
_NOMINAL_DURATIONS = {"3", "10", "30"}
_DOUBTFUL_LABELS_SHOWN = 10


def numbers(figures: Figures, name: str, sign: str = "", as_percentage: bool = False) -> list[str]:
    """A figure, and then the ends of its interval if it has one; nothing if it is undefined."""
    value, interval = figures.get(name), figures.get("intervals", {}).get(name, [])
    if value is None or math.isnan(value):  # A stored NaN comes back as None.
        return []
    if name in _NOT_PERCENTAGES and not as_percentage:
        scale, digits = 1, 3
    else:
        scale, digits = 100, 1 if interval else 2
    return [f"{scale * number:{sign}.{digits}f}" for number in [value, *interval]]


def cell(figures: Figures, name: str, sign: str = "", as_percentage: bool = False) -> str:
    """A figure, with its interval if it has one."""
    value, *ends = numbers(figures, name, sign, as_percentage) or ["-"]
    separator = " to " if sign else "-"
    return f"{value} ({separator.join(ends)})" if ends else value


def are_durations(groups: Collection[str]) -> bool:
    return set(groups) <= _NOMINAL_DURATIONS


def group_labels(groups: Collection[str]) -> dict[str, str]:
    pattern = "{} s" if are_durations(groups) else "group {}"
    return {group: pattern.format(group) for group in groups}


def _with_groups(figures: Figures) -> dict[str, Figures]:
    labels = group_labels(figures["groups"])
    return {"all": figures} | {labels[name]: one for name, one in figures["groups"].items()}


def figure_rows(title: str, figures: Mapping[str, Figures], names: Sequence[str]) -> Rows:
    rows = [[title, "utterances", *(HEADINGS[name] for name in names)]]
    for label, one in figures.items():
        rows.append([label, str(one["utterances"]), *(cell(one, name) for name in names)])
    return rows


def overall_rows(figures: Figures) -> Rows:
    sets = _with_groups(figures)
    open_sets = {
        f"{name}, open set": one["open_set"] for name, one in sets.items() if "open_set" in one
    }
    return figure_rows("", sets | open_sets, _OVERALL)


def later_cost_rows(figures: Figures) -> Rows:
    names = [name for name in (*LATER_COSTS, "cross_entropy") if name in figures]
    return figure_rows("", _with_groups(figures), names)


def cluster_rows(figures: Figures) -> Rows:
    costs = figures["cavg_by_cluster"]
    return [["cluster", HEADINGS["cavg"]], *([name, cell(costs, name)] for name in costs)]


def language_rows(figures: Figures) -> Rows:
    return figure_rows("language", figures["languages"], _BY_LANGUAGE)


def threshold_rows(thresholds: Sequence[Figures]) -> Rows:
    rows = [["least probability", "answered %", "of those, right %"]]
    for one in thresholds:
        rows.append([f"{one['threshold']:g}", cell(one, "answered"), cell(one, "right")])
    return rows


def comparison_rows(name: str, figures: Figures) -> Rows:
    """The numbered systems, and then their differences from the first, overall and by group."""
    others = dict(enumerate(figures["comparisons"], 2))
    names = [*MAIN_FIGURES, *(name for name in LATER_COSTS if name in figures)]
    systems = {f"1: {name}": figures} | {
        f"{n}: {other['name']}": other for n, other in others.items()
    }
    rows = figure_rows("system", systems, names)
    for number, other in others.items():
        for label, one in _with_groups(other).items():
            title = f"{number} minus 1" if one is other else f"{number} minus 1, {label}"
            differences = [cell(one["difference"], name, "+") for name in names]
            rows.append([title, str(one["utterances"]), *differences])
    return rows


def format_figures(name: str, figures: Figures) -> str:
    """The overall figures come last, where a terminal leaves them in view."""
    tables = [language_rows(figures), threshold_rows(figures["thresholds"])]
    if "cavg_by_cluster" in figures:
        tables.append(cluster_rows(figures))
    tables += [later_cost_rows(figures), overall_rows(figures)]
    if "comparisons" in figures:
        tables.append(comparison_rows(name, figures))
    paragraphs = list(map(format_table, tables))
    if "resampled" in figures:
        paragraphs.append(f"95 % intervals, from the variation between {figures['resampled']}.")
    if "warning" in figures:
        paragraphs.append(f"WARNING: {figures['warning']}.")
    return "\n\n".join(paragraphs)


def _format_expected_error(expected: Figures) -> str:
    sets = {"as in the corpus": expected} | {f"{n} s": one for n, one in expected["groups"].items()}
    if "changed" in expected:
        sets["changed audio"] = expected["changed"]
    lines = [
        "To expect from new speakers recorded like these, with 95 % intervals:",
        format_table(figure_rows("clips", sets, ("accuracy", "eer", "cavg"))),
    ]
    if any("eer" not in one for one in expected["groups"].values()):
        lines.append("A dash means that too few languages have that much speech from one speaker.")
    if "changed" in expected:
        lines.append("Changed audio is the same speech through other rooms, noise and codecs.")
    return "\n".join(lines)


def _format_thresholds(expected: Figures) -> str:
    rows = threshold_rows(expected["thresholds"])
    if changed := expected.get("changed", {}).get("thresholds"):
        _, *changed_rows = threshold_rows(changed)
        rows[0] += ["changed audio: answered %", "right %"]
        for row, (_, *cells) in zip(rows[1:], changed_rows, strict=True):
            row += cells
    return f"To choose --min-probability for identify:\n{format_table(rows)}"


def _format_doubtful_labels(doubtful: Sequence[Figures]) -> str:
    shown = doubtful[:_DOUBTFUL_LABELS_SHOWN]
    rows = [["clip", "label", "sounds like", "probability %"]]
    rows += [[o["path"], o["label"], o["suggested"], cell(o, "probability")] for o in shown]
    lines = ["These labels disagree most with the held-out scores; listen to the clips:"]
    lines.append(format_table(rows))
    if len(doubtful) > len(shown):
        lines.append(f"With --json, all {len(doubtful)} are listed.")
    return "\n".join(lines)


def format_forecast(expected: Figures) -> str:
    """What `train` prints. The error to expect comes last, where a terminal leaves it in view."""
    paragraphs = []
    if doubtful := expected.get("doubtful_labels"):
        paragraphs.append(_format_doubtful_labels(doubtful))
    if "thresholds" in expected:
        paragraphs.append(_format_thresholds(expected))
    if "unknown" in expected:
        paragraphs.append(f"The error to expect is unknown: {expected['unknown']}.")
    else:
        paragraphs.append(_format_expected_error(expected))
    return "\n\n".join(paragraphs)
