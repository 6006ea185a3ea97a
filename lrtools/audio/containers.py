"""Getting a recording into a form that libsndfile reads: pipes, shorten, and FFmpeg's formats."""

import io
import os
import re
import shutil
import subprocess
import threading
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from lrtools.errors import LrtoolsError
from lrtools.formats.files import is_stream, open_input
from lrtools.formats.shell import open_command
from lrtools.formats.utterance import Recording

Source = str | io.BytesIO | int  # A path, the bytes, or the descriptor of a live stream

_SPHERE_MARK = b"NIST_1A"
_STREAMABLE_MARKS = (b"RIFF", b"OggS", b".snd")
_HEADER_BYTES = 1 << 14
_XING = re.compile(b"\0\0(?:Xing|Info)\0\0\0(?=.)", re.S)
_MP3_START_BYTES, _TAG_BYTES = 1 << 20, 2048
_OGG_SERIAL, _LONGEST_OGG_PAGE = slice(14, 18), 65307
# Only real containers: a playlist posing as audio would make FFmpeg open other files.
_FFMPEG_FORMATS = "mov,matroska,avi,aac,asf,amr,flv,mpeg,mpegts,ac3,ogg,mp3,wav,caf,ape,wv"


class SphereHeader(NamedTuple):
    length: int
    rate: int
    is_shortened: bool


def unreadable(name: str, cause: object) -> LrtoolsError:
    return LrtoolsError(f"{name} cannot be decoded ({cause}); replace the file or leave it out")


def sphere_header(path: str) -> SphereHeader | None:
    """None for a file in another format."""
    with open_input(path) as stream:
        start = stream.read(_HEADER_BYTES)
    if not start:
        raise unreadable(path, "it is empty")
    if not start.startswith(_SPHERE_MARK):
        return None
    import desphere

    try:
        header = desphere.SphereHeader.parse(start)
        if header.sample_count < 0 or header.sample_rate <= 0:
            raise ValueError("its header has an impossible length or rate")
        return SphereHeader(
            header.sample_count, header.sample_rate, "shorten" in header.sample_coding
        )
    except (desphere.DesphereError, ValueError, OverflowError) as error:
        raise unreadable(path, error) from error


def _from_bytes(data: bytes, name: str) -> io.BytesIO:
    if not data:
        raise unreadable(name, "it is empty")
    if not data.startswith(_SPHERE_MARK):
        return io.BytesIO(data)
    import desphere

    try:
        return io.BytesIO(desphere.transcode_bytes(data))
    except (desphere.DesphereError, ValueError) as error:
        raise unreadable(name, error) from error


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
    if not recording.is_command and not is_stream(name):
        header = sphere_header(name)
        if not header or not header.is_shortened:
            return name, header.length if header else None
    with open_command(name) if recording.is_command else open_input(name) as stream:
        start = os.read(stream.fileno(), 4)
        if live and not recording.is_command and start.startswith(_STREAMABLE_MARKS):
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


def states_mp3_length(stream: BinaryIO) -> bool:
    """Only a Xing or Info frame does. Otherwise libsndfile guesses, and stops there."""
    return _XING.search(stream.read(_MP3_START_BYTES)) is not None


def is_mp3_chain(stream: BinaryIO) -> bool:
    """Whether several MP3 files were joined end to end; libsndfile reads only the first."""
    start = stream.read(_MP3_START_BYTES)
    xing = _XING.search(start)
    if not xing or start[xing.end()] & 3 != 3:  # The flags say that frames and bytes follow.
        return False
    stated_bytes = int.from_bytes(start[xing.end() + 5 :][:4])
    return stream.seek(0, os.SEEK_END) - xing.start() > stated_bytes + _TAG_BYTES


def is_ogg_chain(stream: BinaryIO) -> bool:
    """The same for Ogg: the last page then has another serial number than the first."""
    first_page = stream.read(_OGG_SERIAL.stop)
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - _LONGEST_OGG_PAGE))
    _, mark, rest = stream.read().rpartition(b"OggS\0")
    return bool(mark) and (mark + rest)[_OGG_SERIAL] != first_page[_OGG_SERIAL]
