"""The course of the transform's training, as tables and plots."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lrtools.formats.lists import write_lines
from lrtools.metrics.detection import pooled_eer
from lrtools.transform.jobs import read_labels, read_result

FILE_KINDS = {
    "history.tsv": "history",
    "history_by_language.tsv": "history",
    "margin.png": "plot",
    "dev_eer.png": "plot",
}


class Figures(NamedTuple):
    objective: float
    margin: float
    dev_eer: float
    share_at_bound: float  # Of the support vectors, those whose α equals the cost


class IterationFigures(NamedTuple):
    by_language: list[Figures]
    overall: Figures  # The languages' means, but the EER is pooled


def measure_iteration(work: Path, iteration: int) -> IterationFigures:
    labels = read_labels(work).model
    results = [read_result(work, iteration, index) for index in range(len(labels.languages))]
    is_target = labels.dev == np.arange(len(results))[:, None]
    by_language = []
    for result, is_own in zip(results, is_target, strict=True):
        state, alphas = result.state, np.abs(result.state.coefficients)
        at_bound = float(np.mean(alphas[alphas > 0] >= state.cost))
        eer = pooled_eer(result.dev_scores, is_own)
        by_language.append(Figures(state.objective, state.margin, eer, at_bound))
    pooled = pooled_eer(np.array([result.dev_scores for result in results]), is_target)
    means = Figures(*np.mean(by_language, axis=0))
    return IterationFigures(by_language, means._replace(dev_eer=pooled))


def _line(iteration: int, figures: Figures, last_cell: object) -> str:
    return "\t".join([str(iteration), *(f"{value:.8g}" for value in figures), str(last_cell)])


def write_history(
    folder: Path, languages: Sequence[str], history: Sequence[IterationFigures], kept: int
) -> None:
    from lrtools.report.style import save  # Matplotlib is slow to import.
    from lrtools.transform.plots import draw_history

    header = "\t".join(["iteration", *Figures._fields])
    overall, by_language = [f"{header}\tchosen"], [f"{header}\tlanguage"]
    for iteration, figures in enumerate(history):
        overall.append(_line(iteration, figures.overall, int(iteration == kept)))
        for language, own in zip(languages, figures.by_language, strict=True):
            by_language.append(_line(iteration, own, language))
    write_lines(folder / "history.tsv", overall)
    write_lines(folder / "history_by_language.tsv", by_language)

    objectives, margins, eers, _ = np.array([figures.overall for figures in history]).T
    curves = {"Mean margin of the SVMs": margins, "Mean objective of the SVMs": objectives}
    save(draw_history(curves, kept), folder / "margin.png")
    save(draw_history({"Pooled dev EER (%)": 100 * eers}, kept), folder / "dev_eer.png")
