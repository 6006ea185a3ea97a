"""Plots of the transform's training."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lrtools.report.style import styled


@styled
def draw_history(curves: Mapping[str, np.ndarray], kept: int) -> Figure:
    """A panel for each curve, side by side, over the iterations."""
    figure = Figure((5 * len(curves), 3.8), layout="constrained")
    panels = figure.subplots(1, len(curves), squeeze=False)[0]
    for axes, (label, values) in zip(panels, curves.items(), strict=True):
        axes.plot(values, "o-")
        axes.axvline(kept, linestyle=":", color="C3", label="The iteration kept")
        axes.set(xlabel="Iteration of gradient descent", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(True)
    panels[0].legend()
    return figure
