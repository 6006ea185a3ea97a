"""The HTML report. It holds its plots, but no audio, so that sharing it shares no recording."""

import base64
import math
import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import jinja2
from matplotlib.figure import Figure

from lrtools import __version__
from lrtools.formats.files import is_stream, open_output
from lrtools.metrics.outcome import Outcome
from lrtools.metrics.summary import Figures
from lrtools.report import plots, tables
from lrtools.report.det import draw_det
from lrtools.report.mistakes import confusion_rows, mistake_rows, worst_mistakes, write_excerpts
from lrtools.report.style import render, save


def _draw(outcomes: Sequence[Outcome], figures: Figures, group_title: str) -> dict[str, Figure]:
    first = outcomes[0]
    labels = tables.group_labels(first.by_group)
    groups = {labels[name]: name for name, part in first.by_group.items() if part.in_set.any()}
    if len(groups) == 1:  # It would only repeat the whole.
        groups = {}
    if len(outcomes) > 1:
        curves = {f"{number}: {one.name}": one for number, one in enumerate(outcomes, 1)}
    else:
        curves = {"all": first} | {label: first.by_group[name] for label, name in groups.items()}
    drawn = {
        "det": draw_det({"": list(curves.values())}, list(curves), inches=4.5),
        "reliability": plots.draw_reliability(first),
        "thresholds": plots.draw_thresholds(first),
        "confusion": plots.draw_confusion(first),
        "languages": plots.draw_languages(figures["languages"]),
    }
    if groups:
        by_label = {label: figures["groups"][name] for label, name in groups.items()}
        drawn["groups"] = plots.draw_groups(by_label, group_title)
    return drawn


def write_report(
    path: str, plot_format: str, outcomes: Sequence[Outcome], figures: Figures
) -> None:
    """Write the page, and folders beside it with its plots and the audio of its mistakes."""
    first = outcomes[0]
    group_title = "Duration" if tables.are_durations(first.by_group) else "Group"
    drawn, mistakes = _draw(outcomes, figures, group_title), worst_mistakes(first)
    stem = Path(path).with_suffix("")
    audio_folder, players = Path(f"{stem}_audio"), []
    if not is_stream(path):
        for name, figure in drawn.items():
            save(figure, Path(f"{stem}_plots", f"{name}.{plot_format}"))
        if first.audio is not None:
            for excerpt in write_excerpts(first.audio[mistakes].tolist(), audio_folder):
                players.append(excerpt and quote(os.fsencode(excerpt.relative_to(stem.parent))))

    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        name=first.name,
        version=__version__,
        figures=figures,
        num_languages=len(first.languages),
        chance_bits=math.log2(len(first.languages)),
        group_title=group_title,
        cell=tables.cell,
        images={name: base64.b64encode(render(one, "svg")).decode() for name, one in drawn.items()},
        overall=tables.overall_rows(figures),
        later_costs=tables.later_cost_rows(figures),
        clusters=tables.cluster_rows(figures) if first.clusters else None,
        comparison=tables.comparison_rows(first.name, figures) if len(outcomes) > 1 else None,
        thresholds=tables.threshold_rows(figures["thresholds"]),
        confusions=confusion_rows(first),
        by_language=tables.language_rows(figures),
        mistakes=mistake_rows(first, mistakes),
        players=players,
        audio_folder=audio_folder.name,
    )
    with open_output(path, "report") as stream:
        stream.write(page.encode(errors="replace"))
