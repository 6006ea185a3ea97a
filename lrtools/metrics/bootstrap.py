"""95 % intervals from resampling speakers: clips of one voice are not independent."""

from collections.abc import Sequence

import numpy as np

from lrtools.metrics.detection import OUT_OF_SET, Trials
from lrtools.runtime.threads import ordered_map

Draws = dict[str, np.ndarray]  # Each figure's value in each draw
Intervals = dict[str, list[float]]

_MOST_DRAWS, _FEWEST_DRAWS = 1000, 100
_TRIALS_IN_ALL = 30_000_000  # Over all draws; a large test gets fewer draws.


def resample(
    systems: Sequence[Trials],
    speakers: np.ndarray,
    seed: int,
    open_set: bool = False,
    base_weights: np.ndarray | float = 1.0,
) -> list[Draws]:
    """Each system's figures. The draws follow from the speakers and the seed, so they pair up."""
    counted = np.ones(len(speakers), bool) if open_set else systems[0].labels != OUT_OF_SET
    names, speaker_of = np.unique(speakers[counted], return_inverse=True)
    count = int(np.clip(_TRIALS_IN_ALL // systems[0].llrs.size, _FEWEST_DRAWS, _MOST_DRAWS))

    def of_draw(draw: int) -> list[dict[str, float]] | None:
        drawn = np.random.default_rng([seed, draw]).integers(len(names), size=len(names))
        weights = np.zeros(len(speakers))
        weights[counted] = np.bincount(drawn, minlength=len(names))[speaker_of]
        if not weights[systems[0].labels != OUT_OF_SET].any():
            return None
        return [trials.summary(weights * base_weights) for trials in systems]

    draws = [draw for draw in ordered_map(of_draw, range(count), batch=25) if draw]
    return [
        {name: np.array([draw[index][name] for draw in draws]) for name in draws[0][index]}
        for index in range(len(systems))
    ]


def intervals(draws: Draws) -> Intervals:
    defined = {name: values[~np.isnan(values)] for name, values in draws.items()}
    return {
        name: np.percentile(values, [2.5, 97.5]).tolist()
        for name, values in defined.items()
        if len(values)
    }
