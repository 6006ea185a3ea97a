"""Files and streams that have no header."""

import re

from lrtools.audio.chunks import ChunkDecoder
from lrtools.audio.raw_formats import FORMAT_OF_SUFFIX, RawFormat
from lrtools.audio.sndfile import File, SeekableSound, UnseekableSound
from lrtools.audio.sound import Blocks, SequentialSound, Sound, unreadable
from lrtools.audio.sources import Source, Stream, pieces_of
from lrtools.audio.suffixes import CONTAINER_SUFFIXES, RAW_SUFFIXES, suffix_of
from lrtools.errors import LrtoolsError

# An MP3 frame is no such mark: silence in mu-law or in 16-bit samples looks like one.
_HEADER_MARK = re.compile(
    rb"(?s)RIFF|RIFX|RF64|riff|FORM|NIST_1A|OggS|fLaC|caff|\.snd|#!AMR|ID3[\2-\4]\0"
    rb"|\x1aE\xdf\xa3|....ftyp"
)


def raw_format_of(name: str, start: bytes, given: str | None) -> RawFormat | None:
    """The format that the user gave, or else the suffix implies; None if there is a header."""
    suffix = suffix_of(name)
    text = given or FORMAT_OF_SUFFIX.get(suffix)
    raw = RawFormat.parse(text) if text else None
    if suffix in CONTAINER_SUFFIXES or _HEADER_MARK.match(start):
        return None
    if raw is None and suffix in RAW_SUFFIXES:
        raise LrtoolsError(
            f"{name} has no header that states its coding and rate; give them, as in "
            "--raw-format s16le:16000, or convert the samples to WAV"
        )
    return raw


class _ChunkedSound(SequentialSound):
    def __init__(self, source: Source | Stream, raw: RawFormat) -> None:
        self._source, self._raw, self._is_unread = source, raw, True
        length = None
        if isinstance(source, Source):
            length = source.size // raw.coding.unit_bytes * raw.coding.unit_samples
        super().__init__(source.name, raw.rate, raw.channels, length)
        self.coding = raw.coding.subtype or raw.coding.codec

    def decode(self) -> Blocks:
        if isinstance(self._source, Source):
            pieces = pieces_of(self._source.open())
        elif self._is_unread:
            pieces, self._is_unread = self._source.pieces(), False
        else:
            raise unreadable(self.name, "a live stream cannot be read twice")
        decoder = ChunkDecoder(self._raw.name, self.channels)
        for piece in pieces:
            try:
                yield decoder.decode(piece)
            except LrtoolsError as error:
                raise LrtoolsError(f"{self.name}: {error}") from error


def open_headerless(source: Source | Stream, raw: RawFormat) -> Sound:
    if isinstance(source, Stream) or raw.coding.subtype is None:
        return _ChunkedSound(source, raw)
    file = File.of_source(source, raw)
    if raw.coding.is_pcm:
        return SeekableSound(source, file, file.frames)
    return UnseekableSound(source.name, file, source, raw)
