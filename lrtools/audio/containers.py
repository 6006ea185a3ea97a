"""Getting a recording into a form that libsndfile reads: pipes, shorten, and FFmpeg's formats."""

import io
import os
import shutil
import subprocess
import threading
from contextlib import suppress
from typing import BinaryIO

from lrtools.audio import quirks, sphere
from lrtools.errors import LrtoolsError
from lrtools.formats.files import is_stream, open_input
from lrtools.formats.specifier import parse_location
from lrtools.runtime.shell import open_command
from lrtools.utterance import Recording

Source = str | io.BytesIO | int  # A path, the bytes, or the descriptor of a live stream

_START_BYTES, _LIVE_START_BYTES = 4096, 512
# Only real containers: a playlist posing as audio would make FFmpeg open other files.
_FFMPEG_FORMATS = "mov,matroska,avi,aac,asf,amr,flv,mpeg,mpegts,ac3,ogg,mp3,wav,caf,ape,wv"


def unreadable(name: str, cause: object) -> LrtoolsError:
    return LrtoolsError(f"{name} cannot be decoded ({cause}); replace the file or leave it out")


def _read_start(path: str) -> bytes:
    with open_input(path) as stream:
        start = stream.read(_START_BYTES)
        more = sphere.MAX_HEADER_BYTES if start.startswith(sphere.MARK) else 0
        return start + stream.read(more)


def _read_unbuffered(stream: BinaryIO, count: int) -> bytes:
    """So that the rest can still be read from the descriptor."""
    data = b""
    while len(data) < count and (more := os.read(stream.fileno(), count - len(data))):
        data += more
    return data


def _sphere_header(start: bytes, name: str) -> sphere.SphereHeader | None:
    try:
        return sphere.SphereHeader.parse(start) if start.startswith(sphere.MARK) else None
    except ValueError as error:
        raise unreadable(name, error) from error


def sphere_seconds(path: str) -> float | None:
    """What a SPHERE file's header says, which spares decoding shorten."""
    header = _sphere_header(_read_start(path), path)
    return header.length / header.numbers["sample_rate"] if header and header.length else None


def _from_bytes(data: bytes, name: str) -> io.BytesIO:
    if not data:
        raise unreadable(name, "it is empty")
    if quirks.claims_no_samples(data[:_START_BYTES]):
        return io.BytesIO(quirks.with_open_end(data))
    try:
        return io.BytesIO(sphere.to_wav(data) if data.startswith(sphere.MARK) else data)
    except ValueError as error:
        raise unreadable(name, error) from error


def _from_archive(location: str) -> bytes:
    """The WAV at `file.ark:offset`."""
    path, offset, _ = parse_location(location)
    with open_input(path) as stream:
        stream.seek(offset)
        start = stream.read(8)
        if not start.startswith(b"RIFF"):
            raise unreadable(location, "no WAV starts at that offset")
        return start + stream.read(int.from_bytes(start[4:], "little"))


def relay(stream: BinaryIO, start: bytes = b"") -> int:
    """A pipe that carries `start` and then `stream`, which it closes."""
    reading_end, writing_end = os.pipe()

    def pump() -> None:
        with stream, suppress(OSError), open(writing_end, "wb") as pipe:
            data = start or stream.read(1 << 16)
            while data:
                pipe.write(data)
                pipe.flush()
                data = stream.read(1 << 16)

    threading.Thread(target=pump, daemon=True).start()
    return reading_end


def locate(recording: Recording, live: bool) -> tuple[Source, int | None]:
    """The source, and for plain SPHERE the header's length, of which libsndfile takes no notice."""
    name = recording.location
    if recording.in_archive:
        return _from_bytes(_from_archive(name), name), None
    if recording.is_file and not is_stream(name):
        start = _read_start(name)
        header = _sphere_header(start, name)
        if header and header.suits_libsndfile:
            return name, header.length
        if start and not header and not quirks.claims_no_samples(start):
            return name, None
    with open_command(name) if recording.is_command else open_input(name) as stream:
        start = _read_unbuffered(stream, _LIVE_START_BYTES)
        if live and not recording.is_command and quirks.suits_a_pipe(start):
            start = quirks.with_open_end(start) if quirks.claims_no_samples(start) else start
            return relay(open(os.dup(stream.fileno()), "rb", buffering=0), start), None
        data = start + stream.read()
    return _from_bytes(data, name), None


def from_ffmpeg(source: str | io.BytesIO, name: str, is_chain: bool = False) -> io.BytesIO:
    if not shutil.which("ffmpeg"):
        if is_chain:
            cause = "is several recordings joined end to end; for that"
        else:
            cause = "is not audio in a format that soundfile reads; for M4A, WebM or video"
        raise LrtoolsError(f"{name} {cause}, install FFmpeg")
    arguments = ["ffmpeg", "-v", "error", "-format_whitelist", _FFMPEG_FORMATS]
    arguments += [] if is_chain else ["-xerror"]  # A join looks like damage.
    if isinstance(source, str):
        arguments, piped = [*arguments, "-i", f"file:{source}"], b""
    else:
        arguments = [*arguments, "-read_ahead_limit", "-1", "-i", "cache:pipe:0"]
        piped = source.getvalue()
    arguments += ["-vn", "-c:a", "pcm_f32le", "-f", "wav", "-"]
    result = subprocess.run(arguments, input=piped, capture_output=True)
    if result.returncode or b"ended prematurely" in result.stderr:
        raise unreadable(name, "neither soundfile nor FFmpeg finds whole audio in it")
    return io.BytesIO(result.stdout)


def open_bytes(source: str | io.BytesIO) -> BinaryIO:
    return open(source, "rb") if isinstance(source, str) else io.BytesIO(source.getvalue())
