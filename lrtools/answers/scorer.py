"""A model made ready to run."""

from collections.abc import Iterable, Sequence

import numpy as np

from lrtools.answers.decision import Decider, Segment
from lrtools.answers.listening import Heard, listen
from lrtools.answers.model import ModelContents
from lrtools.answers.timeline import best_path, cut_cells, runs_of, unbroken_spans
from lrtools.frames.front_end import Signal
from lrtools.runtime.threads import in_batches, ordered_map
from lrtools.settings import FRAMES_PER_SECOND

_WINDOWS_AT_ONCE = 16
_SEGMENT_WINDOW_FRAMES = 300


class Scorer:
    """Safe to use from several threads."""

    def __init__(self, model: ModelContents, device: str) -> None:
        self.model = model
        self._extractors = [one.extractor(model.detector, device) for one in model.subsystems]

    def raw_scores(self, heard: Heard, windows: Sequence[np.ndarray]) -> np.ndarray:
        """Windows x classifiers x classes, for windows given as their speech frames."""

        def of_batch(signals: list[Signal]) -> np.ndarray:
            columns = []
            for subsystem, extract in zip(self.model.subsystems, self._extractors, strict=True):
                vectors = extract(signals)
                columns += [classifier.score(vectors) for classifier in subsystem.classifiers]
            return np.stack(columns, axis=1)

        batches = in_batches(map(heard.signal, windows), _WINDOWS_AT_ONCE)
        return np.concatenate(list(ordered_map(of_batch, batches)))

    def _fused(self, scores: np.ndarray, weights: np.ndarray, num_frames: int) -> np.ndarray:
        """The calibrated mean of the windows' scores; a window found silent has no say."""
        weights = weights * scores.any(axis=(1, 2))
        mean = np.tensordot(weights / max(weights.sum(), 1), scores, 1)
        seconds = np.array([num_frames / FRAMES_PER_SECOND * weights.any()])
        return self.model.calibration.log_likelihoods(mean[None], seconds)[0]

    def log_likelihoods(
        self, blocks: Iterable[np.ndarray], max_speech: float | None = None
    ) -> tuple[np.ndarray, float]:
        """Each class's log-likelihood, and the seconds of speech behind them; zeros for none."""
        with listen(blocks, self.model.detector, max_speech) as heard:
            if not (seconds := len(heard.kept) / FRAMES_PER_SECOND):
                return np.zeros(len(self.model.classes)), 0.0
            windows = np.array_split(heard.kept, max(1, round(seconds / self.model.window_seconds)))
            scores = self.raw_scores(heard, windows)
        return self._fused(scores, np.ones(len(windows)), len(heard.kept)), seconds

    def segments(
        self,
        blocks: Iterable[np.ndarray],
        decider: Decider,
        switch_cost: float,
        offset: float,
        max_speech: float | None,
    ) -> list[Segment]:
        """Score a window around each cell of speech, and join the cells into segments."""
        with listen(blocks, self.model.detector, max_speech) as heard:
            if not len(kept := heard.kept):
                return []
            cells, width = cut_cells(kept), min(_SEGMENT_WINDOW_FRAMES, len(kept))
            centred = [(cell.start + cell.stop - width) // 2 for cell in cells]
            starts = np.clip(centred, 0, len(kept) - width)
            scores = self.raw_scores(heard, [kept[start : start + width] for start in starts])
        sizes = np.array([cell.stop - cell.start for cell in cells])
        seconds = np.where(scores.any(axis=(1, 2)), width / FRAMES_PER_SECOND, 0)
        # Windows overlap, so each counts only for its cell's share of it.
        shares = (sizes / width)[:, None]
        evidence = shares * self.model.calibration.log_likelihoods(scores, seconds)

        segments = []
        for run in runs_of(best_path(decider.select(evidence), decider.log_priors, switch_cost)):
            frames = kept[cells[run.start].start : cells[run.stop - 1].stop]
            answer = decider(self._fused(scores[run], sizes[run], len(frames)), len(frames))
            for span in unbroken_spans(frames):
                start, end, speech = (count / FRAMES_PER_SECOND for count in span)
                times = round(offset + start, 3), round(offset + end, 3)
                segments.append(Segment(answer.language, answer.probabilities, speech, *times))
        return segments
