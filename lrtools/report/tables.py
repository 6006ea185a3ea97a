"""Figures as rows of text, which the terminal and the HTML page share."""

import math
from collections.abc import Mapping, Sequence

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
    "cost": "cost %",
    "precision": "precision %",
}
_OVERALL = ("eer", "mean_eer", "cavg", "min_cavg", "cllr", "accuracy")
_BY_LANGUAGE = ("eer", "cost", "accuracy", "precision")


def cell(figures: Figures, name: str, sign: str = "") -> str:
    """A figure, with its interval if it has one."""
    value, interval = figures.get(name, math.nan), figures.get("intervals", {}).get(name)
    if math.isnan(value):
        return "-"
    scale, digits = (1, 3) if name == "cllr" else (100, 1 if interval else 2)
    value, *ends = (f"{scale * number:{sign}.{digits}f}" for number in [value, *(interval or [])])
    return f"{value} ({(' to ' if sign else '-').join(ends)})" if ends else value


def figure_rows(
    title: str, figures: Mapping[str, Figures], names: Sequence[str] = _OVERALL
) -> Rows:
    rows = [[title, "utterances", *(HEADINGS[name] for name in names)]]
    for label, one in figures.items():
        rows.append([label, str(one["utterances"]), *(cell(one, name) for name in names)])
    return rows


def overall_rows(figures: Figures) -> Rows:
    sets = {"all": figures} | {f"group {name}": one for name, one in figures["groups"].items()}
    open_sets = {
        f"{name}, open set": one["open_set"] for name, one in sets.items() if "open_set" in one
    }
    return figure_rows("", sets | open_sets)


def language_rows(figures: Figures) -> Rows:
    return figure_rows("language", figures["languages"], _BY_LANGUAGE)


def comparison_rows(name: str, figures: Figures) -> Rows:
    other, names = figures["compared"], [name for name in _OVERALL if name != "mean_eer"]
    rows = figure_rows("system", {f"1: {name}": figures, f"2: {other['name']}": other}, names)
    return [*rows, ["2 minus 1", "", *(cell(other["difference"], name, "+") for name in names)]]


def format_figures(name: str, figures: Figures) -> str:
    """The overall figures come last, where a terminal leaves them in view."""
    tables = [language_rows(figures), overall_rows(figures)]
    if "compared" in figures:
        tables.append(comparison_rows(name, figures))
    paragraphs = list(map(format_table, tables))
    if "resampled" in figures:
        paragraphs.append(f"95 % intervals, from resampling {figures['resampled']}.")
    if "warning" in figures:
        paragraphs.append(f"WARNING: {figures['warning']}.")
    return "\n\n".join(paragraphs)


def format_forecast(expected: Figures) -> str:
    if "unknown" in expected:
        return f"The error to expect is unknown: {expected['unknown']}."
    sets = {"as in the corpus": expected} | {f"{n} s": one for n, one in expected["groups"].items()}
    rows = figure_rows("clips", sets, ("accuracy", "eer", "cavg"))
    lines = [
        "To expect from new speakers recorded like these, with 95 % intervals:",
        format_table(rows),
    ]
    if any("eer" not in one for one in sets.values()):
        lines.append("-: too few languages have speech of that length from one speaker to know.")
    return "\n".join(lines)
