"""Which language is spoken when: cells of speech, and the best path of labels through them."""

import numpy as np

from lrtools.frames.vad.energy import speech_spans

CELL_FRAMES = 100
_LONGEST_PAUSE_FRAMES = 200  # A longer one ends a segment.


def cut_cells(kept: np.ndarray) -> list[slice]:
    """Slices of `kept`, of about a second each, that span no pause."""
    edges = np.searchsorted(kept, speech_spans(kept, 0))
    cells: list[slice] = []
    for first, last in edges.tolist():
        count = max(1, round((last - first) / CELL_FRAMES))
        bounds = np.linspace(first, last, count + 1).astype(int)
        cells += map(slice, bounds[:-1].tolist(), bounds[1:].tolist())
    return cells


def switch_costs(kept: np.ndarray, cells: list[slice], cost: float) -> np.ndarray:
    """The cost of a change of language before each cell.

    Windows blur a change over some seconds, so a long pause near it is the likeliest place.
    """
    pauses = np.diff(kept, prepend=kept[0])[[cell.start for cell in cells]]
    return np.where(pauses > _LONGEST_PAUSE_FRAMES, cost / 2, cost)


def best_path(evidence: np.ndarray, log_priors: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Viterbi over cells x languages. A segment pays its language's prior once."""
    entry = log_priors - log_priors.max()
    came_from = np.zeros(evidence.shape, np.int32)
    best = evidence[0] + entry
    for cell in range(1, len(evidence)):
        switched = best.max() - costs[cell] + entry
        came_from[cell] = np.where(best >= switched, np.arange(len(best)), best.argmax())
        best = np.maximum(best, switched) + evidence[cell]
    path = [best.argmax()]
    for sources in came_from[:0:-1]:
        path.append(sources[path[-1]])
    return np.array(path[::-1])


def runs_of(path: np.ndarray) -> list[slice]:
    """The stretches of cells with one label."""
    bounds = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]
    return list(map(slice, bounds[:-1], bounds[1:]))


def split_at_long_pauses(frames: np.ndarray) -> list[np.ndarray]:
    return np.split(frames, np.flatnonzero(np.diff(frames) > _LONGEST_PAUSE_FRAMES) + 1)
