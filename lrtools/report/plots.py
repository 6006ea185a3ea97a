"""The plots of the report, other than the DET curves."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from lrtools.metrics.outcome import Outcome
from lrtools.metrics.shares import named_shares, threshold_figures
from lrtools.metrics.summary import Figures
from lrtools.report.style import new_axes, shortened, styled

_RELIABILITY_BINS = 10
_MOST_LANGUAGES_WITH_NUMBERS = 60
_CELL_INCHES, _WIDEST_MATRIX_INCHES = 0.21, 14
_BAR_COLOUR = "#9db8d2"


def _error_bars(figures: Sequence[Figures], name: str) -> tuple[np.ndarray, np.ndarray]:
    """Percentages, and how far their intervals reach below and above."""
    values = np.array([one.get(name, np.nan) for one in figures])
    ends = np.array([one.get("intervals", {}).get(name, [np.nan] * 2) for one in figures])
    return 100 * values, 100 * np.abs(ends.T - values)


@styled
def draw_reliability(outcome: Outcome) -> Figure:
    figure, axes = new_axes(
        5, 5, "Probability of the top language (%)", "Share that were right (%)"
    )
    stated = outcome.probabilities.max(axis=1)
    is_right = outcome.trials.decisions == outcome.labels
    bins = np.minimum(stated * _RELIABILITY_BINS, _RELIABILITY_BINS - 1).astype(int)
    members = [outcome.in_set & (bins == index) for index in np.unique(bins[outcome.in_set])]
    shares = [named_shares(outcome.speaker_numbers, right=(is_right, rows)) for rows in members]
    means = [100 * stated[rows].mean() for rows in members]
    right, reach = _error_bars(shares, "right")
    axes.plot([0, 100], [0, 100], ":", color="grey")
    axes.errorbar(means, right, reach, fmt="o-", ecolor=_BAR_COLOUR, clip_on=False)
    for x, y, rows in zip(means, right, members, strict=True):
        offset = (5, 5) if y < 10 else (5, -12)
        axes.annotate(str(rows.sum()), (x, y), offset, textcoords="offset points", fontsize=8)
    axes.set(xlim=(0, 100), ylim=(0, 100))
    return figure


@styled
def draw_thresholds(outcome: Outcome) -> Figure:
    figure, axes = new_axes(5.5, 3.8, "Least probability for an answer", "%")
    thresholds = np.linspace(0, 0.99, 34)
    figures = threshold_figures(
        outcome.probabilities,
        outcome.labels,
        outcome.speaker_numbers,
        outcome.in_set.astype(float),
        thresholds.tolist(),
    )
    for name, label in [("answered", "Answered"), ("right", "Of those, right")]:
        values, (below, above) = _error_bars(figures, name)
        axes.plot(thresholds, values, label=label, clip_on=False)
        axes.fill_between(thresholds, values - below, values + above, alpha=0.2)
    axes.set(xlim=(0, 1), ylim=(0, 100))
    axes.legend(loc="lower left")
    return figure


def _write_counts(axes: Axes, counts: np.ndarray, shares: np.ndarray) -> None:
    size = 10 if len(counts) < 15 else 8 if counts.max() < 1000 else 5
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 35 else "black"
        number = counts[row, column]
        axes.text(column, row, number, ha="center", va="center", color=colour, size=size)


@styled
def draw_confusion(outcome: Outcome) -> Figure:
    counts, truths, answers = outcome.confusions, list(outcome.languages), list(outcome.languages)
    if counts[-1].any():
        truths.append("out of set")
    if counts[:, -1].any():
        answers.append("no answer")
    counts = counts[: len(truths), : len(answers)]
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    truths, answers = shortened(truths), shortened(answers)
    matrix_inches = float(np.clip(_CELL_INCHES * len(truths), 3, _WIDEST_MATRIX_INCHES))
    font_size = min(10, 0.9 * 72 * matrix_inches / len(truths))
    side = matrix_inches + 0.8 + 0.009 * font_size * max(map(len, truths + answers))
    figure, axes = new_axes(side + 1, side, "Answer", "True language")
    axes.grid(False)
    # The root scale shows rare confusions. A fixed aspect would push the labels off the figure.
    image = axes.imshow(
        shares, cmap="Blues", norm=PowerNorm(0.5, 0, 100), interpolation="none", aspect="auto"
    )
    colour_bar = figure.colorbar(image, shrink=3 / matrix_inches, pad=0.02, fraction=0.6 / side)
    colour_bar.set_label("Share of the row (%)")
    colour_bar.set_ticks([0, 5, 20, 50, 100])
    axes.set_xticks(range(len(answers)), answers, rotation=90, fontsize=font_size)
    axes.set_yticks(range(len(truths)), truths, fontsize=font_size)
    if len(outcome.languages) <= _MOST_LANGUAGES_WITH_NUMBERS:
        _write_counts(axes, counts, shares)
    return figure


@styled
def draw_languages(by_language: Mapping[str, Figures]) -> Figure:
    names = sorted(by_language, key=lambda name: by_language[name]["accuracy"])
    figure = Figure((10, 1 + 0.17 * max(len(names), 10)), layout="constrained")
    errors, precisions = figure.subplots(1, 2, sharey=True)
    figures = [by_language[name] for name in names]

    def draw(axes: Axes, values: np.ndarray, bars: np.ndarray, title: str) -> None:
        places = range(len(names))
        axes.errorbar(values, places, xerr=bars, fmt="o", ecolor=_BAR_COLOUR, clip_on=False)
        axes.set(xlim=(0, 100), ylim=(-0.7, len(names) - 0.3))
        axes.set_title(title, fontsize=10)
        axes.tick_params(labeltop=len(names) > 30)  # A long plot is read from its top.
        axes.grid(True)

    accuracy, reach = _error_bars(figures, "accuracy")
    draw(errors, 100 - accuracy, reach[::-1], "Error: clips of the language that were missed (%)")
    precision, reach = _error_bars(figures, "precision")
    draw(precisions, precision, reach, "Precision: answers naming it that were right (%)")
    errors.set_yticks(range(len(names)), shortened(names))
    return figure


@styled
def draw_groups(by_label: Mapping[str, Figures], title: str) -> Figure:
    figure, axes = new_axes(6.5, 3.8, title, "%")
    figures, places = list(by_label.values()), np.arange(len(by_label))
    accuracy, reach = _error_bars(figures, "accuracy")
    axes.errorbar(places - 0.04, 100 - accuracy, reach[::-1], fmt="o-", label="Wrong top language")
    axes.errorbar(places + 0.04, *_error_bars(figures, "eer"), fmt="s-", label="EER")
    axes.set_xticks(places, shortened(list(by_label)))
    axes.set(xlim=(-0.4, len(places) - 0.6), ylim=(0, None))
    axes.legend()
    return figure
