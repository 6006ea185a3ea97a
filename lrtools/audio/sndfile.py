"""The formats that libsndfile reads, through soundfile."""

import os
from collections.abc import Iterator

import numpy as np
import soundfile

from lrtools.audio.damage import cut_short
from lrtools.audio.ffmpeg import FfmpegSound
from lrtools.audio.quirks import UNKNOWN_BYTES
from lrtools.audio.raw_formats import RawFormat
from lrtools.audio.sound import BLOCK_SAMPLES, Blocks, SequentialSound, Sound, unreadable
from lrtools.audio.sources import Source

_UNKNOWN_LENGTH = 1 << 62
_WIDEST_SAMPLE_BYTES = 8
_MP3_FRAME_SAMPLES = 576  # A whole MP3 may fall short of its stated length by less than this.
_FFMPEG_NAMES = {"MP3": "mp3", "OGG": "ogg", "FLAC": "flac"}  # Formats in which damage shows


class File(soundfile.SoundFile):
    @classmethod
    def of_source(cls, source: Source, raw: RawFormat | None = None) -> "File":
        """Raises soundfile.LibsndfileError."""
        # By its name alone, soundfile would take a `.raw` file to have no header.
        by_path = source.path and not source.path.lower().endswith(".raw")
        file = os.fsencode(source.name) if by_path else source.open()
        if raw is None:
            return cls(file)
        endian = "BIG" if raw.coding.codec.endswith("be") else "LITTLE"
        endian = endian if raw.coding.is_pcm else "FILE"
        return cls(file, "r", raw.rate, raw.channels, raw.coding.subtype, endian, "RAW")

    def seekable(self) -> bool:
        """Otherwise soundfile seeks after each read, which makes the MP3 decoder drop samples."""
        return False

    @property
    def can_seek(self) -> bool:
        """Not in a pipe, nor in GSM or G.721."""
        return super().seekable()

    @property
    def states_length(self) -> bool:
        return self.frames < _UNKNOWN_LENGTH

    def read_block(self, count: int, name: str) -> np.ndarray:
        if self.subtype in ("PCM_16", "ULAW", "ALAW"):
            # NumPy converts these twice as fast as libsndfile does.
            return np.multiply(self.read(count, "int16", always_2d=True), 2**-15, dtype=np.float32)
        block = self.read(count, "float32", always_2d=True)
        if self.subtype in ("FLOAT", "DOUBLE") and not np.isfinite(block).all():
            raise unreadable(name, "it holds NaN or infinity")
        return block


def header_claims_more(source: Source, length: int) -> bool:
    """Whether a WAV or its kin is cut, where libsndfile finds `length` samples.

    libsndfile lowers the header's length to what the file holds, so it is asked again about a file
    that seems far longer. If the answer depends on how much longer, the header states no length.
    """

    def claimed(size: int) -> int:
        try:
            with File.of_source(source.altered(size=size)) as file:
                return file.frames
        except soundfile.LibsndfileError:
            return length

    large = claimed(UNKNOWN_BYTES) if source.size < UNKNOWN_BYTES else length
    return large > length + 8 and large == claimed(UNKNOWN_BYTES - (1 << 20))


class SeekableSound(Sound):
    """At the first sign of damage FFmpeg takes over, since it tells which packets are bad."""

    length: int

    def __init__(self, source: Source, file: File, length: int) -> None:
        super().__init__(source.name, file.samplerate, file.channels, length)
        self._source, self._file, self._position = source, file, 0
        self._padding = _MP3_FRAME_SAMPLES if file.format == "MP3" else 0
        self._successor: Sound | None = None
        self.coding = file.subtype

    def read(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        end = self.length if last is None else min(last, self.length)
        while first < end and not self._successor:
            count = min(BLOCK_SAMPLES, end - first)
            block = self._read_block(first, count)
            if block is None:
                self._successor = self._open_successor()
                break
            if len(block):
                yield block
            first += count
        if first < end and self._successor:
            yield from self._successor.read(first, last)

    def close(self) -> None:
        self._file.close()
        if self._successor:
            self._successor.close()

    def _read_block(self, first: int, count: int) -> np.ndarray | None:
        """None if libsndfile fails, or finds too few samples."""
        try:
            if self._position != first:
                self._position = self._file.seek(first)
            block = self._file.read_block(count, self.name)
        except soundfile.LibsndfileError:
            return None
        self._position += len(block)
        is_whole = len(block) == count or self._position > self.length - self._padding
        return block if is_whole else None

    def _open_successor(self) -> Sound:
        if form := _FFMPEG_NAMES.get(self._file.format):
            sound = FfmpegSound(self._source, None, form, self.length)
            if (sound.rate, sound.channels) == (self.rate, self.channels):
                return sound
        raise unreadable(self.name, "it is cut or damaged")


class UnseekableSound(SequentialSound):
    """A coding that cannot seek, such as GSM; or with no `source`, a live stream."""

    def __init__(
        self, name: str, file: File, source: Source | None = None, raw: RawFormat | None = None
    ) -> None:
        self._file, self._source, self._raw, self._is_unread = file, source, raw, True
        stated_bytes = file.frames * file.channels * _WIDEST_SAMPLE_BYTES
        is_stated = source is not None or stated_bytes < UNKNOWN_BYTES
        super().__init__(name, file.samplerate, file.channels, file.frames if is_stated else None)
        self.coding = file.subtype

    def decode(self) -> Blocks:
        if not self._is_unread:
            if self._source is None:
                raise unreadable(self.name, "a live stream cannot be read twice")
            self._file.close()
            self._file = File.of_source(self._source, self._raw)
        self._is_unread, position = False, 0
        step = BLOCK_SAMPLES if self._source else self.rate // 10
        try:
            while len(block := self._file.read_block(step, self.name)):
                position += len(block)
                yield block
        except soundfile.LibsndfileError as error:
            raise unreadable(self.name, f"it is cut or damaged: {error.error_string}") from error
        if position < (self.length or 0):
            raise cut_short(self.name)

    def close(self) -> None:
        super().close()
        self._file.close()
