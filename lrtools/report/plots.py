"""The plots."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from lrtools.formats.files import open_output
from lrtools.metrics.summary import Figures, Outcome

_STYLE = {
    "text.parse_math": False,  # A label such as `$(y)` stays text.
    "svg.fonttype": "none",  # The browser has fonts for every script.
    "svg.hashsalt": "lrtools",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.framealpha": 1,
    "legend.edgecolor": "#e4e4e4",
}
_NO_DATES = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_DET_TICKS = np.array([0.1, 0.5, 2, 5, 10, 20, 40, 60, 80])
_DET_POINTS = 2000
_RELIABILITY_BINS = 10
_MOST_LANGUAGES_WITH_NUMBERS = 60
_LONGEST_LABEL = 24

styled = matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]


@styled
def render(figure: Figure, form: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=form, dpi=130, metadata=_NO_DATES.get(form))
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> None:
    with open_output(path) as stream:
        stream.write(render(figure, path.suffix[1:]))


def _axes(width: float, height: float, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.grid(True)
    return figure, axes


def _short(labels: Sequence[str]) -> list[str]:
    return [
        text if len(text) <= _LONGEST_LABEL else "…" + text[1 - _LONGEST_LABEL :] for text in labels
    ]


def _error_bars(figures: Sequence[Figures], name: str) -> tuple[np.ndarray, np.ndarray]:
    """Percentages, and how far their intervals reach below and above."""
    values = np.array([one.get(name, np.nan) for one in figures])
    ends = np.array([one.get("intervals", {}).get(name, [np.nan] * 2) for one in figures])
    return 100 * values, 100 * np.abs(ends.T - values)


@styled
def draw_history(values: np.ndarray, label: str, chosen: int) -> Figure:
    figure, axes = _axes(5.5, 3.8, "Iteration of gradient descent", label)
    axes.plot(values, "o-")
    axes.axvline(chosen, linestyle=":", color="C3", label="The iteration kept")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend()
    return figure


@styled
def draw_det(outcomes: Mapping[str, Outcome]) -> Figure:
    figure, axes = _axes(5, 5, "False alarms (%)", "Misses (%)")
    ticks, labels = ndtri(_DET_TICKS / 100), [f"{tick:g}" for tick in _DET_TICKS]
    lines = []
    for outcome in outcomes.values():
        rates = np.array(outcome.trials.det_curve(outcome.in_set.astype(float)))
        miss, false_alarm = ndtri(np.clip(rates, 1e-6, 1 - 1e-6))
        corners = np.unique(np.round((miss - false_alarm) * _DET_POINTS / 10), return_index=True)[1]
        lines += axes.plot(false_alarm[corners], miss[corners])
    axes.plot(ticks, ticks, ":", color="grey")
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], aspect="equal")
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.legend(lines, _short(list(outcomes)), loc="upper right")
    return figure


@styled
def draw_reliability(outcome: Outcome) -> Figure:
    figure, axes = _axes(5, 5, "Probability of the top language (%)", "Share that were right (%)")
    stated = outcome.confidences[outcome.in_set]
    right = (outcome.trials.decisions == outcome.trials.labels)[outcome.in_set]
    bins = np.minimum(stated * _RELIABILITY_BINS, _RELIABILITY_BINS - 1).astype(int)
    members = [bins == index for index in np.unique(bins)]
    points = np.array([[100 * stated[rows].mean(), 100 * right[rows].mean()] for rows in members])
    axes.plot([0, 100], [0, 100], ":", color="grey")
    axes.plot(*points.T, "o-", clip_on=False)
    for point, rows in zip(points, members, strict=True):
        axes.annotate(str(rows.sum()), point, (6, -12), textcoords="offset points", fontsize=8)
    axes.set(xlim=(0, 100), ylim=(0, 100), aspect="equal")
    return figure


@styled
def draw_confusion(outcome: Outcome) -> Figure:
    count = len(outcome.languages)
    counts = np.zeros((count + 1, count + 1), int)  # The last row and column take the label -1.
    np.add.at(counts, (outcome.trials.labels, outcome.trials.decisions), 1)
    rows, columns = (count + bool(edge.any()) for edge in (counts[-1], counts[:, -1]))
    counts = counts[:rows, :columns]
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    side = float(np.clip(2 + 0.21 * count, 5, 22))
    figure, axes = _axes(side + 0.8, side, "Answer", "True language")
    axes.grid(False)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    figure.colorbar(image, shrink=0.5, label="Share of the row (%)")
    answers = _short([*outcome.languages, "no answer"][:columns])
    axes.set_xticks(range(columns), answers, rotation=90)
    axes.set_yticks(range(rows), _short([*outcome.languages, "out of set"][:rows]))
    size = 10 if count < 15 else 8 if counts.max() < 1000 else 5
    for row, column in np.argwhere(counts) if count <= _MOST_LANGUAGES_WITH_NUMBERS else []:
        colour = "white" if shares[row, column] > 55 else "black"
        number = counts[row, column]
        axes.text(column, row, number, ha="center", va="center", color=colour, size=size)
    return figure


@styled
def draw_languages(by_language: Mapping[str, Figures]) -> Figure:
    names = sorted(by_language, key=lambda name: by_language[name]["accuracy"])
    figure = Figure((10, 1 + 0.2 * max(len(names), 8)), layout="constrained")
    errors, precisions = figure.subplots(1, 2, sharey=True)
    figures = [by_language[name] for name in names]

    def draw(axes: Axes, values: np.ndarray, bars: np.ndarray, label: str) -> None:
        places = range(len(names))
        axes.errorbar(values, places, xerr=bars, fmt="o", ecolor="#9db8d2", clip_on=False)
        axes.set(xlim=(0, 100), ylim=(-0.7, len(names) - 0.3), xlabel=label)
        axes.grid(True)

    accuracy, reach = _error_bars(figures, "accuracy")
    draw(errors, 100 - accuracy, reach[::-1], "Error: clips of the language that were missed (%)")
    precision, reach = _error_bars(figures, "precision")
    draw(precisions, precision, reach, "Precision: answers naming it that were right (%)")
    errors.set_yticks(range(len(names)), _short(names))
    return figure


@styled
def draw_groups(by_group: Mapping[str, Figures], title: str) -> Figure:
    figure, axes = _axes(6.5, 3.8, title, "%")
    figures, places = list(by_group.values()), np.arange(len(by_group))
    accuracy, reach = _error_bars(figures, "accuracy")
    axes.errorbar(places - 0.04, 100 - accuracy, reach[::-1], fmt="o-", label="Wrong top language")
    axes.errorbar(places + 0.04, *_error_bars(figures, "eer"), fmt="s-", label="EER")
    axes.set_xticks(places, _short(list(by_group)))
    axes.set(xlim=(-0.4, len(places) - 0.6), ylim=(0, None))
    axes.legend()
    return figure
