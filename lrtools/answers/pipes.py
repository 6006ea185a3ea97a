"""Audio from a pipe, which may fall silent without closing, and which can be read only once."""

import copy
import io
import math
import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import tee

import numpy as np

from lrtools.audio.decode import Sound, open_sound
from lrtools.errors import LrtoolsError
from lrtools.formats.files import STANDARD_STREAM
from lrtools.runtime import ledger
from lrtools.utterance import Recording

_HEADER_BYTES = 4096  # So few bytes hold a header at most, and no speech to answer on.
_LONGEST_POLL_SECONDS = 60


class NothingArrived(Exception):
    """The deadline came before any audio."""


class _TimedPipe(io.RawIOBase):
    """A pipe that ends after so many seconds, whether or not anything arrives."""

    def __init__(self, file: io.FileIO, seconds: float) -> None:
        self._file, self._end_time = file, time.monotonic() + seconds
        self._poll = select.poll()
        self._poll.register(file, select.POLLIN)
        self._num_bytes = 0
        self.timed_out = False

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if not len(buffer):
            return 0
        while (seconds_left := self._end_time - time.monotonic()) > 0:
            is_ready = self._poll.poll(1000 * min(seconds_left, _LONGEST_POLL_SECONDS))
            if is_ready and (count := self._file.readinto(buffer)) is not None:
                self._num_bytes += count
                return count
        self.timed_out = True
        return 0

    def forgive(self, error: LrtoolsError, has_samples: bool) -> None:
        """Audio that the deadline cuts short is no error, unless none of it can be decoded."""
        if not self.timed_out:
            raise error
        if not has_samples and self._num_bytes > _HEADER_BYTES:
            raise LrtoolsError(
                "the deadline came before the end of the audio, and its format cannot be decoded "
                "in part; send WAV, Ogg, or samples with --raw-format"
            ) from error


class _PipeSound(Sound):
    """If it `is_repeatable`, what has been read is kept, and each `read` starts anew."""

    def __init__(self, sound: Sound, pipe: _TimedPipe, is_repeatable: bool) -> None:
        super().__init__(sound.name, sound.rate, sound.channels, None)
        self._sound, self._pipe, self._is_repeatable = sound, pipe, is_repeatable
        self._from_start: Iterator[np.ndarray] | None = None

    def read(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        if not self._is_repeatable:
            return self._read_once(first, last)
        if self._from_start is None:
            (self._from_start,) = tee(self._read_once(first, last), 1)
        return copy.copy(self._from_start)

    def _read_once(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        has_samples = first > 0  # Those before an offset may have been all that came.
        try:
            for block in self._sound.read(first, last):
                has_samples = True
                yield block
        except LrtoolsError as error:
            self._pipe.forgive(error, has_samples)
        if not self._pipe.timed_out:
            self.length = self._sound.length


def _open_without_waiting(path: str) -> io.FileIO:
    """An ordinary `open` of a named pipe waits until there is a writer."""
    ledger.note_uncheckable()
    if path == STANDARD_STREAM:
        return io.FileIO(os.dup(sys.stdin.fileno()))
    return io.FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK))


@contextmanager
def open_pipe(recording: Recording, seconds: float | None, each_channel: bool) -> Iterator[Sound]:
    """The audio that arrives within so many seconds on the clock, decoded as it comes."""
    with ExitStack() as stack:
        file = stack.enter_context(_open_without_waiting(recording.location))
        pipe = _TimedPipe(file, seconds or math.inf)
        try:
            sound = stack.enter_context(open_sound(recording, live=True, content=pipe))  # type: ignore[arg-type]
        except LrtoolsError as error:
            pipe.forgive(error, has_samples=False)
            raise NothingArrived from error
        yield _PipeSound(sound, pipe, is_repeatable=each_channel and sound.channels > 1)
