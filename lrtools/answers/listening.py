"""Taking in a recording of any length, and handing back stretches of its speech."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from lrtools.frames.cepstra import frame_sizes
from lrtools.frames.front_end import Analysis, FrontEnd, Signal
from lrtools.frames.vad.energy import speech_spans
from lrtools.settings import FRAMES_PER_SECOND

_BYTES_IN_MEMORY = 1 << 25  # More samples than these wait in a temporary file.
_MARGIN_FRAMES = 30  # Context for the deltas, and background for the speech detector
_LONGEST_WHOLE_FRAMES = 3000


@dataclass(frozen=True)
class Heard:
    detector: FrontEnd
    analysis: Analysis
    kept: np.ndarray  # The speech frames to use
    spool: IO[bytes]

    def _samples(self, first: int, count: int) -> np.ndarray:
        self.spool.seek(4 * first)
        return np.frombuffer(self.spool.read(4 * count if count >= 0 else -1), np.float32)

    def signal(self, frames: np.ndarray) -> Signal:
        """The audio around these speech frames. A short clip is used whole, as in training."""
        rate, analysis = self.detector.settings.sample_rate, self.analysis
        if len(frames) == len(analysis.kept) and len(analysis.energies) <= _LONGEST_WHOLE_FRAMES:
            return Signal(self._samples(0, -1), rate, {self.detector.analysis_key: analysis})
        spans = speech_spans(frames, _MARGIN_FRAMES) * frame_sizes(self.detector.settings)[1]
        stretches = (self._samples(first, last - first) for first, last in spans.tolist())
        return Signal.of(stretches, rate)


def _until_enough(energy_blocks: Iterable[np.ndarray], detector: FrontEnd, wanted: int) -> Analysis:
    """Stop reading once `wanted` frames are speech."""
    blocks, count, next_look = [], 0, wanted
    for block in energy_blocks:
        blocks.append(block)
        count += len(block)
        if count >= next_look:
            analysis = detector.analyse(blocks)
            if len(analysis.kept) >= wanted:
                return analysis
            # No sooner than the missing speech can have come, and more rarely in a long silence
            next_look = count + max(wanted - len(analysis.kept), count // 100)
    return detector.analyse(blocks)


@contextmanager
def listen(
    blocks: Iterable[np.ndarray], detector: FrontEnd, max_speech: float | None
) -> Iterator[Heard]:
    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as spool:

        def spooled() -> Iterator[np.ndarray]:
            for block in blocks:
                spool.write(np.ascontiguousarray(block, np.float32).data)
                yield block

        energies = detector.energies(spooled())
        wanted = max(1, round(max_speech * FRAMES_PER_SECOND)) if max_speech else None
        if wanted:
            analysis = _until_enough(energies, detector, wanted)
        else:
            analysis = detector.analyse(energies)
        yield Heard(detector, analysis, analysis.kept[:wanted], spool)
