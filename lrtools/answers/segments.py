"""Which language is spoken when: a window is scored around each cell of speech."""

import numpy as np

from lrtools.answers.decision import Decider, Identification, Segment
from lrtools.answers.listening import Heard
from lrtools.answers.scorer import Scorer, WindowScores
from lrtools.answers.timeline import (
    best_path,
    cut_cells,
    runs_of,
    split_at_long_pauses,
    switch_costs,
)
from lrtools.settings import FRAMES_PER_SECOND

_WINDOW_FRAMES = 300


def _segment(answer: Identification, frames: np.ndarray, offset: float) -> Segment:
    return Segment(
        answer.language,
        answer.probabilities,
        speech_seconds=len(frames) / FRAMES_PER_SECOND,
        start=round(offset + int(frames[0]) / FRAMES_PER_SECOND, 3),
        end=round(offset + int(frames[-1] + 1) / FRAMES_PER_SECOND, 3),
        name=answer.name,
    )


def find_segments(
    scorer: Scorer, heard: Heard, decider: Decider, switch_cost: float, offset: float
) -> list[Segment]:
    """`offset` is the time in the recording at which `heard` starts."""
    kept = heard.kept
    if not len(kept):
        return []
    cells, width = cut_cells(kept), min(_WINDOW_FRAMES, len(kept))
    centred = [(cell.start + cell.stop - width) // 2 for cell in cells]
    starts = np.clip(centred, 0, len(kept) - width)
    windows = scorer.score_windows(heard.signal(kept[start : start + width]) for start in starts)

    sizes = np.array([cell.stop - cell.start for cell in cells])
    seconds = np.where(windows.has_speech, width / FRAMES_PER_SECOND, 0)
    log_likelihoods = scorer.model.log_likelihoods(windows.scores, seconds)
    # Windows overlap, so each counts only for its cell's share of it.
    evidence = decider.select(log_likelihoods) * (sizes / width)[:, None]

    costs = switch_costs(kept, cells, switch_cost)
    segments = []
    for run in runs_of(best_path(evidence, decider.log_priors, costs)):
        frames = kept[cells[run.start].start : cells[run.stop - 1].stop]
        own = WindowScores(windows.scores[run], windows.has_speech[run])
        answer = decider(*scorer.fuse(own, sizes[run], len(frames) / FRAMES_PER_SECOND))
        if answer.speech_seconds:
            segments += [_segment(answer, part, offset) for part in split_at_long_pauses(frames)]
    return segments
