"""Taking in a recording of any length, and handing back stretches of its speech."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

import numpy as np

from lrtools.frames.cepstra import MelStream, frame_sizes, telephone_band
from lrtools.frames.front_end import Analysis, Signal, join_blocks
from lrtools.frames.vad.detection import SpeechTracker
from lrtools.frames.vad.energy import speech_spans
from lrtools.frames.vad.network import band_filterbank
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.front_end import Detector

WHOLE_SECONDS = 30
_BYTES_IN_MEMORY = 1 << 25  # More samples than these wait in a temporary file.
_SAMPLE_BYTES = 4
_MARGIN_FRAMES = 30  # Context for the deltas, and background for the energy rule


def _as_frames(max_speech: float | None) -> int | None:
    return max(1, round(max_speech * FRAMES_PER_SECOND)) if max_speech else None


class Listener:
    """Takes samples as they come and finds the speech in them. Close it after use."""

    def __init__(self, rate: int, detector: Detector) -> None:
        self.rate, self.detector = rate, detector
        self.num_frames = 0
        band = telephone_band(rate)
        self._shift = frame_sizes(band)[1]
        self._mel = MelStream(band, band_filterbank(rate))
        self._tracker = SpeechTracker(rate, detector)
        self._first_energies: list[np.ndarray] = []  # Saves a short recording a second analysis
        self._spool = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115

    def close(self) -> None:
        self._spool.close()

    def feed(self, block: np.ndarray) -> None:
        """The work is in proportion to the block, however much came before it."""
        for _ in self._feed_in_steps(block):
            pass

    def feed_until(self, blocks: Iterable[np.ndarray], max_speech: float) -> None:
        """Stop reading once so many seconds are speech."""
        wanted = next_look = _as_frames(max_speech) or 1
        for block in blocks:
            for _ in self._feed_in_steps(block):
                if self.num_frames < next_look:
                    continue
                missing = wanted - len(self._tracker.speech())
                if missing <= 0:
                    return
                next_look = self.num_frames + missing  # The rest cannot have come sooner.

    def heard(self, max_speech: float | None = None, since: int = 0) -> "Heard":
        """The speech from frame `since` on, as if the recording ended here."""
        speech = self._tracker.speech(since)
        kept = speech[: _as_frames(max_speech)]
        return Heard(self, kept, is_all=since == 0 and len(kept) == len(speech))

    def whole(self, speech: np.ndarray) -> Signal:
        """Everything so far, given all its speech frames."""
        samples, passed = self._samples(0, None), self._tracker.passed()
        if sum(map(len, self._first_energies)) < self.num_frames:
            return Signal(samples, self.rate, self.detector, passed)
        analysis = Analysis(np.concatenate(self._first_energies), speech, passed)
        return Signal.analysed(samples, self.rate, analysis)

    def joined(self, spans: np.ndarray) -> Signal:
        """The stretches between these (start, stop) frames, one after the other."""
        samples = join_blocks(self._samples(*span) for span in (spans * self._shift).tolist())
        first = spans[0, 0]
        passed = self._tracker.passed(first)
        if passed is not None:
            passed = np.concatenate([passed[start:stop] for start, stop in spans - first])
        return Signal(samples, self.rate, self.detector, passed)

    def _feed_in_steps(self, block: np.ndarray) -> Iterator[None]:
        """Pauses after every few seconds of a long block, so that the caller can stop early."""
        self._spool.seek(0, os.SEEK_END)
        self._spool.write(np.ascontiguousarray(block, np.float32).data)
        for energies in self._mel.feed(block):
            self._tracker.feed(energies)
            self.num_frames += len(energies)
            if self.num_frames <= WHOLE_SECONDS * FRAMES_PER_SECOND:
                self._first_energies.append(energies)
            yield

    def _samples(self, start: int, stop: int | None) -> np.ndarray:
        self._spool.seek(start * _SAMPLE_BYTES)
        size = -1 if stop is None else (stop - start) * _SAMPLE_BYTES
        return np.frombuffer(self._spool.read(size), np.float32)


@dataclass(frozen=True)
class Heard:
    """Valid until its listener is fed again or closed."""

    listener: Listener
    kept: np.ndarray  # The speech frames to use
    is_all: bool  # Whether they are all that the recording has

    def signal(self, frames: np.ndarray, whole_seconds: float = WHOLE_SECONDS) -> Signal:
        """The audio around these speech frames. A short recording is used whole, as in training."""
        is_short = self.listener.num_frames <= whole_seconds * FRAMES_PER_SECOND
        if is_short and self.is_all and len(frames) == len(self.kept):
            return self.listener.whole(self.kept)
        return self.listener.joined(speech_spans(frames, _MARGIN_FRAMES))


@contextmanager
def listen(
    blocks: Iterable[np.ndarray], rate: int, detector: Detector, max_speech: float | None
) -> Iterator[Heard]:
    with closing(Listener(rate, detector)) as listener:
        if max_speech:
            listener.feed_until(blocks, max_speech)
        else:
            for block in blocks:
                listener.feed(block)
        yield listener.heard(max_speech)
