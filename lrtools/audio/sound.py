"""An open recording, whatever decodes it."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from lrtools.errors import LrtoolsError

BLOCK_SAMPLES = 1 << 18
_SPOOL_BYTES_IN_MEMORY = 1 << 26

Blocks = Generator[np.ndarray, None, None]  # Each is float32, samples x channels.


def unreadable(name: str, cause: object) -> LrtoolsError:
    return LrtoolsError(f"{name} cannot be decoded ({cause}); replace the file or leave it out")


def join_blocks(blocks: Sequence[np.ndarray], channels: int) -> np.ndarray:
    return np.concatenate([np.zeros((0, channels), np.float32), *blocks])


def spool(name: str, pieces: Iterator[bytes]) -> IO[bytes]:
    """The pieces in one file, which is in memory while it is small and temporary otherwise."""
    file = SpooledTemporaryFile(_SPOOL_BYTES_IN_MEMORY)  # noqa: SIM115 (the caller closes it)
    try:
        for piece in pieces:
            file.write(piece)
    except OSError as error:
        raise LrtoolsError(
            f"cannot copy {name} to a temporary file: {error.strerror or error}; "
            "check the input, and the free space in TMPDIR"
        ) from error
    return file


class Sound(ABC):
    coding = ""  # Such as ULAW or AAC; soundfile's name, where it has one

    def __init__(self, name: str, rate: int, channels: int, length: int | None) -> None:
        self.name, self.rate, self.channels = name, rate, channels
        self.length = length  # Samples. If no header tells, None until the end has been read.

    @property
    def seconds(self) -> float | None:
        return None if self.length is None else self.length / self.rate

    @abstractmethod
    def read(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        """Float32 blocks of samples x channels, from sample `first` up to `last` or the end."""

    def close(self) -> None:  # noqa: B027 (an array has nothing to close)
        pass

    @staticmethod
    def of_array(name: str, samples: np.ndarray, rate: int) -> "Sound":
        return _ArraySound(name, samples, rate)

    @contextmanager
    def cached(self) -> Iterator["Sound"]:
        """Decoded once, to be read many times."""
        sound = _SpooledSound(self, self.read(0, None))
        try:
            yield sound
        finally:
            sound.close()


class _ArraySound(Sound):
    def __init__(self, name: str, samples: np.ndarray, rate: int) -> None:
        super().__init__(name, rate, samples.shape[1], len(samples))
        self._samples = samples

    def read(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        part = self._samples[first:last]
        for start in range(0, len(part), BLOCK_SAMPLES):
            yield part[start : start + BLOCK_SAMPLES]


class _SpooledSound(Sound):
    length: int

    def __init__(self, like: Sound, blocks: Iterator[np.ndarray]) -> None:
        self._file = spool(like.name, (block.tobytes() for block in blocks))
        self._row_bytes = np.dtype(np.float32).itemsize * like.channels
        super().__init__(like.name, like.rate, like.channels, self._file.tell() // self._row_bytes)

    def read(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        end = self.length if last is None else min(last, self.length)
        for start in range(first, end, BLOCK_SAMPLES):
            self._file.seek(start * self._row_bytes)
            data = bytearray(self._file.read(min(BLOCK_SAMPLES, end - start) * self._row_bytes))
            yield np.frombuffer(data, np.float32).reshape(-1, self.channels)

    def close(self) -> None:
        self._file.close()


class SequentialSound(Sound):
    """One that can only be decoded from its start.

    Parts that are read in order share one pass. The first step back decodes the recording into a
    temporary file, so that no order of parts costs more than two passes.
    """

    def __init__(self, name: str, rate: int, channels: int, length: int | None) -> None:
        super().__init__(name, rate, channels, length)
        self._blocks: Blocks | None = None
        self._block = join_blocks([], channels)  # The latest, and where it starts
        self._block_start = 0
        self._spooled: Sound | None = None
        self._failure: str | None = None

    @abstractmethod
    def decode(self) -> Blocks:
        """One pass over the whole recording."""

    def read(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        if self._failure:
            raise LrtoolsError(self._failure)
        try:
            if first < self._block_start and not self._spooled:
                self._spooled = _SpooledSound(self, self.decode())
                self.length = self._spooled.length
            yield from self._spooled.read(first, last) if self._spooled else self._go(first, last)
        except LrtoolsError as error:
            self._failure = str(error)  # The pass is over, so later parts cannot be read either.
            raise

    def _go(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        self._blocks = self._blocks or self.decode()
        while True:
            block_end = self._block_start + len(self._block)
            start = max(first, self._block_start)
            end = block_end if last is None else min(last, block_end)
            if start < end:
                yield self._block[start - self._block_start : end - self._block_start]
            if last is not None and last <= block_end:
                return
            block = next(self._blocks, None)
            if block is None:
                self.length = block_end
                return
            self._block, self._block_start = block, block_end

    def close(self) -> None:
        if self._blocks:
            self._blocks.close()
        if self._spooled:
            self._spooled.close()
