"""A live call, fed chunk by chunk."""

from typing import Self

import numpy as np
import soxr
from numpy.typing import ArrayLike

from lrtools.answers.decision import Decider, Identification
from lrtools.answers.live import LiveScorer
from lrtools.answers.scorer import Scorer
from lrtools.api.arguments import Bytes, as_samples, is_bytes
from lrtools.audio.chunks import ChunkDecoder
from lrtools.audio.raw_formats import CODINGS, find_coding
from lrtools.errors import LrtoolsError


class Stream:
    """From `Model.stream`. Use it from one thread at a time; other streams may run beside it."""

    def __init__(self, scorer: Scorer, decide: Decider, rate: int, coding: str | None) -> None:
        if coding is not None and find_coding(coding) == CODINGS["g722"] and rate != 16000:
            raise LrtoolsError("G.722 has 16000 samples per second, though RTP announces 8000")
        self._decoder = None if coding is None else ChunkDecoder(coding)
        model_rate = scorer.model.sample_rate
        self._resampler = None if rate == model_rate else soxr.ResampleStream(rate, model_rate, 1)
        self._decide = decide
        self._live: LiveScorer | None = LiveScorer(scorer)
        self._answer = Identification(None, {}, 0.0)

    def feed(self, samples: ArrayLike | Bytes) -> Identification:
        """Take a chunk of any size, and return the answer so far. It may lag by a window."""
        if self._live is None:
            raise LrtoolsError("the stream is closed; make another with Model.stream")
        mono = self._decode(samples).mean(axis=1)
        if self._resampler:
            mono = self._resampler.resample_chunk(mono)
        for evidence in self._live.feed(mono):
            self._answer = self._decide(*evidence)
        return self._answer

    def close(self) -> Identification:
        """The answer for all the audio that was fed."""
        if self._live is not None:
            rest = np.zeros(0, np.float32)
            if self._resampler:
                rest = self._resampler.resample_chunk(rest, last=True)
            self._answer = self._decide(*self._live.finish(rest))
            self._release()
        return self._answer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Leaving a `with` block frees the stream without scoring the rest of its audio."""
        self._release()

    def _release(self) -> None:
        if self._live is not None:
            self._live.close()
        self._live = self._resampler = None

    def _decode(self, chunk: ArrayLike | Bytes) -> np.ndarray:
        if self._decoder is None and is_bytes(chunk):
            raise LrtoolsError("to feed bytes, name their coding, as in stream(8000, 'mulaw')")
        if self._decoder is None:
            return as_samples(chunk)
        if not isinstance(chunk, Bytes):
            raise LrtoolsError("this stream was made with a coding, so feed it bytes")
        return self._decoder.decode(chunk)
