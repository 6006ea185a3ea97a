"""The paired test: two systems' figures on the same utterances, and the same resampled speakers."""

from collections.abc import Callable

import numpy as np

from lrtools.metrics.bootstrap import intervals
from lrtools.metrics.outcome import Outcome
from lrtools.metrics.summary import Figures, closed_set

Values = np.ndarray | float


def _difference(_: str, before: Values, after: Values) -> np.ndarray:
    return np.subtract(after, before)


def relative_gain(name: str, before: Values, after: Values) -> np.ndarray:
    """The improvement as a share of the figure before it; NaN if that is 0."""
    improvement = np.subtract(after, before) if name == "accuracy" else np.subtract(before, after)
    return improvement / np.where(np.isclose(before, 0), np.nan, before)


def _paired(baseline: Outcome, other: Outcome, seed: int) -> Figures:
    before, after = closed_set(baseline, seed), closed_set(other, seed)
    names = [name for name in after if name not in ("utterances", "intervals")]

    def contrast(function: Callable[[str, Values, Values], np.ndarray]) -> Figures:
        figures: Figures = {n: float(function(n, before[n], after[n])) for n in names}
        if baseline.can_resample:
            first, second = baseline.draws(seed), other.draws(seed)
            figures["intervals"] = intervals({n: function(n, first[n], second[n]) for n in names})
        return figures

    return after | {"difference": contrast(_difference), "relative_gain": contrast(relative_gain)}


def compare(baseline: Outcome, other: Outcome, seed: int) -> Figures:
    """The other system's figures and its changes from the baseline, overall and by group.

    The two must have the same utterances, speakers and languages.
    """
    groups = {
        name: _paired(part, other.by_group[name], seed) for name, part in baseline.by_group.items()
    }
    return {"name": other.name, **_paired(baseline, other, seed), "groups": groups}
