"""The bytes of a recording, from a file, an archive, a command, a stream or the caller."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO

from lrtools.audio.sound import spool, unreadable
from lrtools.errors import LrtoolsError
from lrtools.formats.files import STANDARD_STREAM, is_stream, open_input
from lrtools.formats.specifier import parse_location
from lrtools.runtime.shell import open_command
from lrtools.utterance import Recording

Content = bytes | bytearray | memoryview | IO[bytes]

_START_BYTES, _STREAM_START_BYTES, _PIECE_BYTES = 4096, 512, 1 << 16


def _read_failure(name: str, error: OSError) -> LrtoolsError:
    return LrtoolsError(
        f"cannot read {name}: {error.strerror or error}; check the file and its disk"
    )


@dataclass(frozen=True)
class Source:
    """Bytes that can be read in any order. `start` and `size` overrule the file's own."""

    name: str
    file: IO[bytes]
    start: bytes  # The first bytes, which tell the format
    size: int
    path: str | None = None  # libsndfile is faster if it opens the file itself.

    @classmethod
    def of_file(cls, name: str, file: IO[bytes], path: str | None = None) -> "Source":
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        return cls(name, file, file.read(_START_BYTES), size, path)

    def read(self, offset: int, count: int) -> bytes:
        data = self.start[offset : offset + count]
        if len(data) == count:
            return data
        try:
            self.file.seek(offset + len(data))
            return data + self.file.read(count - len(data))
        except OSError as error:
            raise _read_failure(self.name, error) from error

    def altered(self, start: bytes | None = None, size: int | None = None) -> "Source":
        return replace(self, start=start or self.start, size=size or self.size, path=None)

    def open(self) -> "_Reader":
        return _Reader(self)


class _Reader(io.RawIOBase):
    """A file object with a position of its own, since two libraries may read one source."""

    def __init__(self, source: Source) -> None:
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._source.size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        count = min(len(buffer), self._source.size - self._position)
        data = self._source.read(self._position, count) if count > 0 else b""
        buffer[: len(data)] = data
        self._position += len(data)
        if len(data) < count:  # The size is overstated; libsndfile would try again for ever.
            self._position = self._source.size
        return len(data)


@dataclass(frozen=True)
class Stream:
    """Bytes that can be read once, as they arrive."""

    name: str
    start: bytes
    rest: Iterator[bytes]

    @classmethod
    def of_pieces(cls, name: str, pieces: Iterator[bytes]) -> "Stream":
        start = b""
        while len(start) < _STREAM_START_BYTES and (piece := next(pieces, b"")):
            start += piece
        return cls(name, start, pieces)

    def pieces(self) -> Iterator[bytes]:
        return chain([self.start], self.rest)

    def to_source(self, stack: ExitStack) -> Source:
        """Wait for the end."""
        return Source.of_file(self.name, stack.enter_context(spool(self.name, self.pieces())))

    def to_pipe(self) -> int:
        """The descriptor of a pipe, into which a thread copies the bytes."""
        reading_end, writing_end = os.pipe()

        def copy() -> None:
            with suppress(OSError, ValueError), open(writing_end, "wb") as pipe:
                for piece in self.pieces():
                    pipe.write(piece)
                    pipe.flush()

        threading.Thread(target=copy, daemon=True).start()
        return reading_end


def pieces_of(file: IO[bytes] | io.RawIOBase) -> Iterator[bytes]:
    """The rest of a file, each piece as soon as it has arrived."""
    read = getattr(file, "read1", file.read)
    while piece := read(_PIECE_BYTES):
        yield piece


def _pieces_of_descriptor(descriptor: int) -> Iterator[bytes]:
    """Unbuffered, since Python cannot exit while a thread waits in a buffered read."""
    with open(descriptor, "rb", buffering=0) as file:
        yield from pieces_of(file)


def _from_content(name: str, content: Content) -> Source | Stream:
    if isinstance(content, bytes | bytearray | memoryview):
        return Source.of_file(name, io.BytesIO(content))
    try:
        if not isinstance(content.read(0), bytes):
            raise LrtoolsError(f"{name} is open as text; open it with the mode 'rb'")
        if hasattr(content, "seekable") and content.seekable() and content.tell() == 0:
            return Source.of_file(name, content)
        return Stream.of_pieces(name, pieces_of(content))
    except (OSError, ValueError) as error:
        raise LrtoolsError(f"cannot read {name}: {error}; give a file open for reading") from error


def _from_archive(location: str) -> Source:
    """The WAV at `file.ark:offset`."""
    path, offset, _ = parse_location(location)
    with open_input(path) as archive:
        archive.seek(offset)
        start = archive.read(8)
        if not start.startswith(b"RIFF"):
            raise unreadable(location, "no WAV starts at that offset")
        data = start + archive.read(int.from_bytes(start[4:], "little"))
    return Source.of_file(location, io.BytesIO(data))


def _from_path(path: str, stack: ExitStack) -> Source | Stream:
    if "\0" in path:
        raise LrtoolsError(f"cannot read {path!r}, which has a null character; check the path")
    if path != STANDARD_STREAM and os.path.isdir(path):
        if os.access(path, os.R_OK | os.X_OK):
            raise LrtoolsError(f"{path} holds no audio files; check the folder")
        raise LrtoolsError(f"cannot read the folder {path}; check its permissions")
    file = stack.enter_context(open_input(path))
    try:
        if is_stream(path):
            return Stream.of_pieces(path, _pieces_of_descriptor(os.dup(file.fileno())))
        return Source.of_file(path, file, path)
    except OSError as error:
        raise _read_failure(path, error) from error


def locate(recording: Recording, content: Content | None, stack: ExitStack) -> Source | Stream:
    """What is opened here stays open until `stack` is closed."""
    name = recording.location
    if content is not None:
        return _from_content(name, content)
    if recording.in_archive:
        return _from_archive(name)
    if recording.is_command:  # Read to the end, since only then is its failure known.
        with open_command(name) as output:
            return Stream.of_pieces(name, pieces_of(output)).to_source(stack)
    return _from_path(name, stack)
