"""DET curves: misses against false alarms, both on the scale of the normal distribution."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import ndtri

from lrtools.metrics.detection import equal_error_rate
from lrtools.metrics.outcome import Outcome
from lrtools.report.style import shortened, styled
from lrtools.report.tables import group_labels

# Percentages; the earlier ones win where two would overlap.
_TICKS = (10, 1, 0.1, 0.01, 40, 80, 5, 20, 60, 2, 0.5, 95, 0.2, 0.05, 0.02, 30, 90, 50)
_LEAST_TICK_GAP = 0.085  # Of an axis's length
_WIDEST_RANGE = ndtri([1e-4, 0.95])
_MARGIN = 0.9  # Around the marked points, in deviations
_POINTS_PER_DEVIATION = 200
_LINE_STYLES = ("-", "--", "-.", ":")  # They tell the systems apart in grey print.
_MARKERS = {"Actual cost (threshold 0)": "o", "Least cost": "^"}
_PANEL_INCHES = 3.6
_MOST_PANELS_IN_A_ROW = 3


def _deviations(rates: np.ndarray | float) -> np.ndarray:
    return ndtri(np.clip(rates, 1e-6, 1 - 1e-6))


def _set_scale(axes: Axes, points: np.ndarray) -> tuple[float, float]:
    """Fit both axes around the points that lie at finite rates."""
    within = points[(points > _WIDEST_RANGE[0]) & (points < _WIDEST_RANGE[1])]
    ends = [within.min() - _MARGIN, within.max() + _MARGIN] if len(within) else _WIDEST_RANGE
    low, high = np.clip(ends, *_WIDEST_RANGE)
    ticks: dict[float, str] = {}
    for percent in _TICKS:
        place = float(ndtri(percent / 100))
        is_clear = all(abs(place - other) > _LEAST_TICK_GAP * (high - low) for other in ticks)
        if low <= place <= high and is_clear:
            ticks[place] = f"{percent:g}"
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set(xlim=(low, high), ylim=(low, high))
    return low, high


def _draw_panel(axes: Axes, outcomes: Sequence[Outcome]) -> list[Line2D]:
    lines, marked, equal_errors = [], [], []
    for index, outcome in enumerate(outcomes):
        curve = outcome.trials.det_curve(outcome.in_set.astype(float))
        x, y = _deviations(curve.false_alarm), _deviations(curve.miss)
        # Of millions of points, keep those that can be told apart.
        _, kept = np.unique(np.round((y - x) * _POINTS_PER_DEVIATION), return_index=True)
        style = _LINE_STYLES[index % len(_LINE_STYLES)]
        lines += axes.plot(x[kept], y[kept], linestyle=style, color=f"C{index}")
        marked.append([(x[place], y[place]) for place in (curve.actual, curve.least_cost)])
        equal_errors.append(_deviations(equal_error_rate(curve.miss, curve.false_alarm)))

    low, high = _set_scale(axes, np.append(marked, equal_errors))
    axes.plot([low, high], [low, high], ":", color="grey", linewidth=0.8)
    for line, points in zip(lines, np.clip(marked, low, high), strict=True):
        for marker, point in zip(_MARKERS.values(), points, strict=True):
            axes.plot(*point, marker, color=line.get_color(), fillstyle="none", clip_on=False)
    axes.set(xlabel="False alarms (%)", ylabel="Misses (%)")
    axes.grid(True)
    return lines


@styled
def draw_det(
    panels: Mapping[str, Sequence[Outcome]], names: Sequence[str], inches: float = _PANEL_INCHES
) -> Figure:
    """Titled panels, each with one curve for each of the `names`."""
    num_columns = math.ceil(len(panels) / math.ceil(len(panels) / _MOST_PANELS_IN_A_ROW))
    num_rows = math.ceil(len(panels) / num_columns)
    labels, legend_columns = [*shortened(names), *_MARKERS], 2 * num_columns
    legend_inches = 0.25 * math.ceil(len(labels) / legend_columns)
    size = max(num_columns * inches, 5), num_rows * inches + legend_inches
    figure = Figure(size, layout="constrained")
    for number, (title, outcomes) in enumerate(panels.items(), 1):
        lines = _draw_panel(
            figure.add_subplot(num_rows, num_columns, number, title=title), outcomes
        )
    markers = [
        Line2D([], [], marker=marker, color="black", fillstyle="none", linestyle="")
        for marker in _MARKERS.values()
    ]
    figure.legend(
        [*lines, *markers], labels, loc="outside lower center", ncols=legend_columns, frameon=False
    )
    return figure


def draw_det_by_group(outcomes: Sequence[Outcome]) -> Figure:
    """A curve per system, in a panel per group."""
    first = outcomes[0]
    panels = {}
    for group, label in group_labels(first.by_group).items():
        parts = [outcome.by_group[group] for outcome in outcomes]
        if all(part.in_set.any() for part in parts):
            panels[label] = parts
    return draw_det(panels or {"": list(outcomes)}, [outcome.name for outcome in outcomes])
