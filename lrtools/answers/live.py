"""Scoring audio while it arrives, with work that does not grow with its length.

Each full window of speech is scored once and added to a running total. Until the first window is
full, the speech so far is scored again from time to time, so that there is an early answer.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from lrtools.answers.decision import Decider
from lrtools.answers.listening import WHOLE_SECONDS, Heard, Listener
from lrtools.answers.scorer import Evidence, Scorer, WindowScores
from lrtools.runtime.threads import one_blas_thread
from lrtools.settings import FRAMES_PER_SECOND

_STEP_SECONDS = 0.5  # Audio is taken in such steps, so the sizes of its chunks do not matter.
_CONTEXT_FRAMES = 3000  # Earlier audio, from which the detector learns how loud the speech is
_LONGEST_WAIT_FRAMES = 12_000  # After this long, a window is closed even if it is not full.
_UNSETTLED_FRAMES = 200  # The detector may still change its verdict on the latest frames.
_PAUSE_FRAMES = 50
_NO_SAMPLES = np.zeros(0, np.float32)

# An early answer is renewed when the speech has changed by (so many frames, and such a share).
_RENEW_IN_SPEECH = 100, 0.5
_RENEW_IN_PAUSE = 20, 0.1


@dataclass(frozen=True)
class _Total:
    scores: np.ndarray | float = 0.0  # classifiers x classes; each window counts by its frames
    num_frames: int = 0  # Of speech
    end: int = 0  # The frame after the last window


class LiveScorer:
    """Takes mono samples at the model's rate. Close it after use."""

    def __init__(self, scorer: Scorer, max_speech: float | None = None) -> None:
        model = scorer.model
        self._scorer, self._max_speech = scorer, max_speech
        self._max_frames = math.ceil(max_speech * FRAMES_PER_SECOND) if max_speech else math.inf
        self._window_frames = round((model.window_seconds or WHOLE_SECONDS) * FRAMES_PER_SECOND)
        self._step_samples = round(_STEP_SECONDS * model.sample_rate)
        self._listener = Listener(model.sample_rate, scorer.detector)
        self._unused = _NO_SAMPLES  # Samples that do not fill a step yet
        self._total = self._total_before_last = _Total()
        self._window_start = 0  # The frame at which the open window starts
        self._next_look = 0  # The frame before which nothing can be due
        self._frames_answered = 0  # The speech that the latest early answer rests on
        self.has_enough = False  # Whether `max_speech` has been reached

    def close(self) -> None:
        self._listener.close()

    def feed(self, samples: np.ndarray) -> Iterator[Evidence]:
        """The evidence so far, each time that these samples renew it."""
        self._unused = np.concatenate([self._unused, samples])
        while len(self._unused) >= self._step_samples and not self.has_enough:
            step, self._unused = np.split(self._unused, [self._step_samples])
            with one_blas_thread:
                self._listener.feed(step)
                total = self._look() if self._listener.num_frames >= self._next_look else None
            if total is not None:
                yield self._evidence(total)

    def finish(self, last_samples: np.ndarray = _NO_SAMPLES) -> Evidence:
        """The evidence of all the audio. The last window is scored again, with what follows it."""
        with one_blas_thread:
            self._listener.feed(np.concatenate([self._unused, last_samples]))
            heard = self._listener.heard(self._max_speech)
            rest = heard.kept[heard.kept >= self._total_before_last.end]
            return self._evidence(self._add(self._total_before_last, heard, rest))

    def _look(self) -> _Total | None:
        """Find the speech of the open window, and score it if that is due."""
        now = self._listener.num_frames
        heard = self._listener.heard(since=max(0, self._window_start - _CONTEXT_FRAMES))
        speech = heard.kept[heard.kept >= self._window_start]
        num_frames = self._total.num_frames + len(speech)
        if num_frames >= self._max_frames:
            self.has_enough = True
            return None
        if len(speech) >= self._window_frames:
            return self._close_window(heard, speech[: self._window_frames])
        if now - self._window_start >= _LONGEST_WAIT_FRAMES:
            self._window_start = now - _UNSETTLED_FRAMES
            return self._close_window(heard, speech) if len(speech) else None
        if self._total.num_frames >= self._window_frames:
            missing = min(self._window_frames - len(speech), self._max_frames - num_frames)
            self._next_look = now + int(missing)
            return None
        is_pause = not len(speech) or now - speech[-1] >= _PAUSE_FRAMES
        least_frames, least_share = _RENEW_IN_PAUSE if is_pause else _RENEW_IN_SPEECH
        change = abs(num_frames - self._frames_answered)
        if change < max(least_frames, least_share * self._frames_answered):
            return None
        self._frames_answered = num_frames
        return self._add(self._total, heard, speech)

    def _close_window(self, heard: Heard, speech: np.ndarray) -> _Total:
        self._total_before_last = self._total
        self._total = self._add(self._total, heard, speech)
        self._window_start = max(self._window_start, self._total.end)
        self._frames_answered = self._total.num_frames
        return self._total

    def _add(self, total: _Total, heard: Heard, speech: np.ndarray) -> _Total:
        if not len(speech):
            return total
        windows = np.array_split(speech, max(1, round(len(speech) / self._window_frames)))
        scored = self._scorer.score_windows(map(heard.signal, windows))
        weights = np.array([len(window) for window in windows]) * scored.has_speech
        return _Total(
            total.scores + np.tensordot(weights, scored.scores, axes=1),
            total.num_frames + int(weights.sum()),
            int(speech[-1]) + 1,
        )

    def _evidence(self, total: _Total) -> Evidence:
        mean = np.array([total.scores / max(total.num_frames, 1)])
        window = WindowScores(mean, has_speech=np.array([total.num_frames > 0]))
        return self._scorer.fuse(window, np.ones(1), total.num_frames / FRAMES_PER_SECOND)


def listen_until_sure(
    scorer: Scorer,
    blocks: Iterable[np.ndarray],
    decide: Decider,
    probability: float,
    max_speech: float | None,
) -> Evidence:
    """The first evidence that gives a class this probability, or else that of all the audio."""
    with closing(LiveScorer(scorer, max_speech)) as live:
        for block in blocks:
            for evidence in live.feed(block):
                if max(decide(*evidence).probabilities.values(), default=0) >= probability:
                    return evidence
            if live.has_enough:
                break
        return live.finish()
