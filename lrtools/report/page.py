"""The self-contained HTML report."""

import base64
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from lrtools import __version__
from lrtools.formats.lists import write_lines
from lrtools.metrics.detection import OUT_OF_SET
from lrtools.metrics.summary import Figures, Outcome
from lrtools.report import plots, tables

_MISTAKES_SHOWN = 20


def _worst_mistakes(outcome: Outcome) -> tables.Rows:
    decisions, confidences = outcome.trials.decisions, outcome.confidences
    answered = outcome.in_set & (decisions != OUT_OF_SET)
    wrong = np.flatnonzero(answered & (decisions != outcome.trials.labels))
    names = outcome.utterances if outcome.paths is None else outcome.paths
    rows = [["utterance", "true language", "answer", "its probability %", "rank of the truth"]]
    for row in wrong[np.argsort(-confidences[wrong], kind="stable")][:_MISTAKES_SHOWN]:
        rank = 1 + np.sum(outcome.llrs[row] > outcome.llrs[row, outcome.trials.labels[row]])
        answer, percent = outcome.languages[decisions[row]], f"{100 * confidences[row]:.1f}"
        rows.append([names[row], outcome.truths[row], answer, percent, str(rank)])
    return rows


def write_report(
    path: str,
    plot_format: str,
    outcome: Outcome,
    figures: Figures,
    other: Outcome | None,
    group_title: str,
) -> None:
    """Write the page, and its plots as files in a folder beside it."""
    groups = {name: part for name, part in outcome.by_group().items() if part.in_set.any()}
    if other:
        curves = {f"1: {outcome.name}": outcome, f"2: {other.name}": other}
    else:
        curves = {"all": outcome} | {f"group {name}": part for name, part in groups.items()}
    drawn = {
        "det": plots.draw_det(curves),
        "reliability": plots.draw_reliability(outcome),
        "confusion": plots.draw_confusion(outcome),
        "languages": plots.draw_languages(figures["languages"]),
    }
    if groups:
        drawn["groups"] = plots.draw_groups({g: figures["groups"][g] for g in groups}, group_title)
    for name, figure in drawn.items():
        plots.save(figure, Path(f"{Path(path).with_suffix('')}_plots", f"{name}.{plot_format}"))

    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        name=outcome.name,
        version=__version__,
        figures=figures,
        num_languages=len(outcome.languages),
        group_title=group_title,
        cell=tables.cell,
        images={n: base64.b64encode(plots.render(f, "svg")).decode() for n, f in drawn.items()},
        overall=tables.overall_rows(figures),
        comparison=other and tables.comparison_rows(outcome.name, figures),
        by_language=tables.language_rows(figures),
        mistakes=_worst_mistakes(outcome),
    )
    write_lines(path, [page])
