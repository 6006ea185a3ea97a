"""Decoding a recording, with a check that all of it is there."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import soundfile

from lrtools.audio import quirks
from lrtools.audio.containers import (
    Source,
    from_ffmpeg,
    locate,
    open_bytes,
    relay,
    sphere_seconds,
    unreadable,
)
from lrtools.utterance import Recording

BLOCK_SAMPLES = 1 << 18
RATES = range(1000, 768_001)
_UNKNOWN_LENGTH = 1 << 62
_WIDEST_SAMPLE_BYTES = 8
_MP3_SHORTFALL = 0.02  # Its length counts the padding of the encoder.


@dataclass(frozen=True)
class Sound:
    """An open recording. `read(first, last)` gives float32 blocks of samples x channels."""

    name: str
    rate: int
    channels: int
    length: int  # Samples, as far as the header tells
    read: Callable[[int, int | None], Iterator[np.ndarray]]

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    @classmethod
    def of_array(cls, name: str, samples: np.ndarray, rate: int) -> "Sound":
        def read(first: int, last: int | None) -> Iterator[np.ndarray]:
            part = samples[first:last]
            return (
                part[start : start + BLOCK_SAMPLES] for start in range(0, len(part), BLOCK_SAMPLES)
            )

        return cls(name, rate, samples.shape[1], len(samples), read)

    def in_memory(self) -> "Sound":
        """Decoded once, to be read many times."""
        blocks = [np.zeros((0, self.channels), np.float32), *self.read(0, None)]
        return self.of_array(self.name, np.concatenate(blocks), self.rate)


class _File(soundfile.SoundFile):
    position = 0

    def seekable(self) -> bool:
        """Otherwise soundfile seeks after each read, which makes the MP3 decoder drop samples."""
        return False

    @property
    def can_seek(self) -> bool:
        """Not in a pipe, nor in GSM or G.721."""
        return super().seekable()

    def states_length(self, is_piped: bool) -> bool:
        if is_piped:
            return self.frames * self.channels * _WIDEST_SAMPLE_BYTES < quirks.UNKNOWN_BYTES
        return self.frames < _UNKNOWN_LENGTH

    def read_floats(self, count: int) -> np.ndarray:
        if self.subtype not in ("PCM_16", "ULAW", "ALAW"):
            return self.read(count, "float32", always_2d=True)
        # NumPy converts these twice as fast as libsndfile does.
        return np.multiply(self.read(count, "int16", always_2d=True), 2**-15, dtype=np.float32)


def _read(
    file: _File, name: str, length: int, is_piped: bool, first: int, last: int | None
) -> Iterator[np.ndarray]:
    end = length if last is None else min(last, length)
    if first >= end:
        return
    try:
        if file.position != first and not is_piped:
            file.position = file.seek(first)
        step = file.samplerate // 10 if is_piped else BLOCK_SAMPLES
        while file.position < end:
            block = file.read_floats(min(step, end - file.position))
            if not len(block):
                break
            if file.subtype in ("FLOAT", "DOUBLE") and not np.isfinite(block).all():
                raise unreadable(name, "it holds NaN or infinity")
            early, file.position = first - file.position, file.position + len(block)
            if early < len(block):  # A pipe cannot seek.
                yield block[max(early, 0) :]
    except soundfile.LibsndfileError as error:
        raise unreadable(name, f"it is cut or damaged: {error.error_string}") from error
    least = (1 - _MP3_SHORTFALL) * end if file.subtype.startswith("MPEG") else end
    if file.states_length(is_piped) and file.position < least:
        raise unreadable(name, "it is cut short, or damaged")


def _open(source: Source, name: str) -> tuple[_File, bool]:
    """The file, and whether it is read from a pipe."""
    try:
        file = _File(os.fsencode(source) if isinstance(source, str) else source)
    except soundfile.LibsndfileError as error:
        if isinstance(source, int):
            raise unreadable(name, error.error_string) from error
        return _File(from_ffmpeg(source, name)), False
    except TypeError as error:  # soundfile goes by the name `.raw`.
        raise unreadable(name, "raw samples state no rate; convert them to WAV") from error
    if not isinstance(source, int) and file.format == "CAF" and not file.frames:
        file.close()  # It was written to a pipe, and so states no length.
        return _File(from_ffmpeg(source, name)), False
    if isinstance(source, int) or (form := file.format) not in ("MP3", "OGG"):
        return file, isinstance(source, int)
    with open_bytes(source) as stream:
        if form == "OGG":
            last_page = quirks.last_ogg_page(stream)
            if quirks.is_cut_ogg(last_page):
                file.close()
                raise unreadable(name, "it is cut short")
            is_chain = quirks.is_ogg_chain(stream, last_page)
        else:
            is_chain = quirks.is_mp3_chain(stream)
        if is_chain:
            file.close()
            return _File(from_ffmpeg(source, name, is_chain=True)), False
        if form == "OGG" or quirks.states_mp3_length(stream):
            return file, False
    file.close()
    quirks.skip_id3_tag(frames := open_bytes(source))
    return _open(relay(frames), name)  # From a pipe, libsndfile reads to the real end.


@contextmanager
def open_sound(recording: Recording, live: bool = False) -> Iterator[Sound]:
    """With `live`, a stream is decoded as it arrives, if its format allows that."""
    name = recording.location
    source, claimed_length = locate(recording, live)
    file, is_piped = _open(source, name)
    with file:
        if file.samplerate not in RATES:
            raise unreadable(name, f"its rate of {file.samplerate} Hz is outside 1 to 768 kHz")
        if quirks.log_shows_a_cut(file.extra_info) or file.frames < (claimed_length or 0):
            raise unreadable(name, "it is cut short")
        length = file.frames if claimed_length is None else claimed_length
        read = partial(_read, file, name, length, is_piped)
        sound = Sound(name, file.samplerate, file.channels, length, read)
        is_live = isinstance(source, int)
        can_stream = is_live or (file.can_seek and file.states_length(is_piped))
        yield sound if can_stream else sound.in_memory()


def measure(recording: Recording) -> float:
    """Seconds, from the header where there is one to read."""
    if recording.is_file and (seconds := sphere_seconds(recording.location)):
        return seconds
    with open_sound(recording) as sound:
        return sound.seconds
