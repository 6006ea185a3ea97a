"""Decoding a recording, with a check that all of it is there."""

import io
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import soundfile

from lrtools.audio.source import Recording
from lrtools.errors import LrtoolsError
from lrtools.formats.files import is_stream, open_input
from lrtools.formats.shell import open_command

BLOCK_SAMPLES = 1 << 18
RATES = range(1000, 768_001)
_SPHERE_MARK = b"NIST_1A"
_UNKNOWN_LENGTH = 0x7F000000  # Programs that write to a pipe claim about 2 or 4 GiB.
_CLAIMED_BYTES = re.compile(
    r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)", re.M
)


@dataclass(frozen=True)
class Sound:
    """An open recording. Its blocks are float32, samples x channels, and can be read once."""

    name: str
    rate: int
    channels: int
    seconds: float
    blocks: Iterator[np.ndarray]


def _unreadable(name: str, cause: object) -> LrtoolsError:
    return LrtoolsError(f"{name} cannot be decoded ({cause}); replace the file or leave it out")


def _from_sphere(data: bytes, name: str) -> io.BytesIO:
    """libsndfile knows no shorten, and takes no notice of a SPHERE header's sample count."""
    import desphere

    try:
        return io.BytesIO(desphere.transcode_bytes(data))
    except (desphere.DesphereError, ValueError) as error:
        raise _unreadable(name, error) from error


def _from_ffmpeg(source: str | io.BytesIO, name: str) -> io.BytesIO:
    if not shutil.which("ffmpeg"):
        raise LrtoolsError(
            f"{name} is not audio in a format that soundfile reads; for M4A, WebM or video, "
            "install FFmpeg"
        )
    piped = None if isinstance(source, str) else source.getvalue()
    # Only real containers: a playlist posing as audio would make FFmpeg open other files.
    containers = "mov,matroska,avi,aac,asf,amr,flv,mpeg,mpegts,ac3,ogg,wav,caf,ape,wv"
    arguments = ["ffmpeg", "-v", "error", "-xerror", "-format_whitelist", containers]
    arguments += ["-i", f"file:{source}" if piped is None else "cache:pipe:0"]
    arguments += ["-vn", "-c:a", "pcm_f32le", "-f", "wav", "-"]
    result = subprocess.run(arguments, input=piped or b"", capture_output=True)
    if result.returncode:
        raise _unreadable(name, "neither soundfile nor FFmpeg finds whole audio in it")
    return io.BytesIO(result.stdout)


def _locate(recording: Recording) -> str | io.BytesIO:
    """A path that libsndfile can read, or else the bytes."""
    name = recording.location
    with open_command(name) if recording.is_command else open_input(name) as stream:
        start = stream.read(len(_SPHERE_MARK))
        if start != _SPHERE_MARK and start and not recording.is_command and not is_stream(name):
            return name
        data = start + stream.read()
    if not data:
        raise _unreadable(name, "it is empty")
    return _from_sphere(data, name) if start == _SPHERE_MARK else io.BytesIO(data)


def _require_whole(file: soundfile.SoundFile, name: str) -> None:
    """libsndfile reads what is left of a cut file, and says so only in its log."""
    notes = file.extra_info
    cut = "lacks an end-of-stream bit" in notes and "Junk after the last page" in notes
    for claimed, present in _CLAIMED_BYTES.findall(notes):
        cut |= int(present) + 8 < int(claimed) < _UNKNOWN_LENGTH
    if cut:
        raise _unreadable(name, "it is cut short")
    if file.samplerate not in RATES:
        raise _unreadable(name, f"its rate of {file.samplerate} Hz is outside 1 to 768 kHz")


def _states_its_length(source: str | io.BytesIO) -> bool:
    """An MP3 does so only in a Xing or Info frame; otherwise libsndfile guesses."""
    with open(source, "rb") if isinstance(source, str) else io.BytesIO(source.getvalue()) as stream:
        return re.search(b"\0\0(Xing|Info)\0\0\0", stream.read(1 << 20)) is not None


def _blocks(file: soundfile.SoundFile, source: str | io.BytesIO, name: str) -> Iterator[np.ndarray]:
    count = 0
    try:
        while len(block := file.read(BLOCK_SAMPLES, "float32", always_2d=True)):
            if file.subtype in ("FLOAT", "DOUBLE") and not np.isfinite(block).all():
                raise _unreadable(name, "it holds NaN or infinity")
            count += len(block)
            yield block
    except soundfile.LibsndfileError as error:
        raise _unreadable(name, f"it is cut or damaged: {error.error_string}") from error
    if file.format == "MP3" and count < 0.98 * file.frames and _states_its_length(source):
        raise _unreadable(name, "it is cut short")


@contextmanager
def open_sound(recording: Recording) -> Iterator[Sound]:
    name = recording.location
    source = _locate(recording)
    try:
        file = soundfile.SoundFile(os.fsencode(source) if isinstance(source, str) else source)
    except soundfile.LibsndfileError:
        source = _from_ffmpeg(source, name)
        file = soundfile.SoundFile(source)
    with file:
        _require_whole(file, name)
        seconds = file.frames / file.samplerate
        yield Sound(name, file.samplerate, file.channels, seconds, _blocks(file, source, name))


def measure(recording: Recording) -> float:
    """Seconds, from the header where there is one to read."""
    if not recording.is_command:
        with open_input(recording.location) as stream:
            start = stream.read(1 << 14)
        if start.startswith(_SPHERE_MARK):
            import desphere

            try:
                header = desphere.SphereHeader.parse(start)
                return header.sample_count / header.sample_rate
            except (desphere.DesphereError, ValueError, ZeroDivisionError) as error:
                raise _unreadable(recording.location, error) from error
    with open_sound(recording) as sound:
        return sound.seconds
