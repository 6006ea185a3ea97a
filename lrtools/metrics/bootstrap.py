"""95 % intervals from resampling speakers: clips of one voice are not independent."""

from collections.abc import Sequence

import numpy as np

from lrtools.metrics.detection import OUT_OF_SET, Trials
from lrtools.runtime.threads import ordered_map

Intervals = dict[str, list[float]]

_MOST_DRAWS, _FEWEST_DRAWS = 1000, 100
_TRIALS_IN_ALL = 30_000_000


def resample(
    systems: Sequence[Trials],
    speakers: np.ndarray,
    seed: int,
    open_set: bool = False,
    base_weights: np.ndarray | float = 1.0,
) -> list[dict[str, np.ndarray]]:
    """Each system's figures over the same draws, so that they can be compared in pairs."""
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


def intervals(draws: dict[str, np.ndarray]) -> Intervals:
    defined = {name: values[~np.isnan(values)] for name, values in draws.items()}
    return {
        name: np.percentile(values, [2.5, 97.5]).tolist()
        for name, values in defined.items()
        if len(values)
    }


def share_intervals(
    hits: np.ndarray, counted: np.ndarray, speakers: np.ndarray, seed: int
) -> list[float]:
    """The interval of the share of `counted` utterances that are `hits`."""
    _, speaker_of = np.unique(speakers[counted], return_inverse=True)
    sizes, scores = np.bincount(speaker_of), np.bincount(speaker_of, hits[counted])
    drawn = np.random.default_rng(seed).integers(len(sizes), size=(_MOST_DRAWS, len(sizes)))
    return np.percentile(scores[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [2.5, 97.5]).tolist()
