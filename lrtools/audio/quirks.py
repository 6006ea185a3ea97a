"""Files that libsndfile would misread, and that no library tells apart without decoding them."""

import re

from lrtools.audio.sources import Source

UNKNOWN_BYTES = 0x7F000000  # Programs that write to a pipe claim about 2 or 4 GiB.

_PLAIN_WAV_CODINGS = (1, 3, 6, 7, 0xFFFE)  # PCM, float, A-law, mu-law, and "extensible"

# An MP3's Xing or Info frame: its mark, the last byte of its flags, then frames and bytes
_XING = re.compile(b"\0\0(?:Xing|Info)\0\0\0(?P<flags>.).{4}(?P<bytes>.{4})", re.S)
_XING_HAS_FRAMES_AND_BYTES = 0b11
_ID3_HEADER_BYTES, _MP3_START_BYTES, _END_TAG_BYTES = 10, 1 << 16, 2048

_OGG_MARK, _OGG_FIRST_PAGE_MARK = b"OggS\0", b"OggS\0\2"
_OGG_SERIAL = slice(14, 18)
_OGG_HEADER_BYTES, _LONGEST_OGG_PAGE = 27, 65307


def is_cut_w64(source: Source) -> bool:
    """libsndfile reads a Wave64 file to its end, whatever the header says."""
    return source.size + 8 < int.from_bytes(source.start[16:24], "little") < UNKNOWN_BYTES


def claims_no_samples(start: bytes) -> bool:
    """A WAV whose writer never came back to its header. As in Kaldi, it is read to its end."""
    if start.startswith(b"RF64"):
        return start[28:36] == bytes(8)
    return start.startswith(b"RIFF") and start.partition(b"data")[2].startswith(bytes(4))


def with_open_end(wav: bytes) -> bytes:
    before, chunk, after = wav[8:].partition(b"data")
    return b"RIFF\xff\xff\xff\xff" + before + chunk + b"\xff\xff\xff\xff" + after[4:]


def suits_a_pipe(start: bytes) -> bool:
    """From a pipe, libsndfile refuses the other codings, or invents samples after their end."""
    if start.startswith(b"RIFF"):
        coding = start.partition(b"fmt ")[2][4:6]
        return int.from_bytes(coding, "little") in _PLAIN_WAV_CODINGS
    return (
        start.startswith(b".snd")
        or re.match(rb"(?s)OggS.{24}(OpusHead|\x01vorbis)", start) is not None
    )


def _id3_tag_bytes(start: bytes) -> int:
    if not start.startswith(b"ID3"):
        return 0
    size = 0
    for byte in start[6:_ID3_HEADER_BYTES]:  # Seven bits each
        size = size << 7 | byte
    return _ID3_HEADER_BYTES + size


def _ape_tag_bytes(source: Source) -> int:
    end = source.read(max(0, source.size - _END_TAG_BYTES), _END_TAG_BYTES)
    _, mark, footer = end.rpartition(b"APETAGEX")
    return int.from_bytes(footer[4:8], "little") if mark else 0


def _xing_frame(source: Source) -> re.Match[bytes] | None:
    return _XING.search(source.read(_id3_tag_bytes(source.start), _MP3_START_BYTES))


def states_mp3_length(source: Source) -> bool:
    """Only a Xing frame does. Otherwise libsndfile guesses the length, and stops there."""
    return _xing_frame(source) is not None


def is_joined_mp3(source: Source) -> bool:
    """Whether the file goes on after the stated end, where libsndfile would stop."""
    xing = _xing_frame(source) if source.start.startswith((b"ID3", b"\xff")) else None
    if not xing or xing["flags"][0] & _XING_HAS_FRAMES_AND_BYTES != _XING_HAS_FRAMES_AND_BYTES:
        return False
    stated_end = _id3_tag_bytes(source.start) + xing.start() + int.from_bytes(xing["bytes"])
    return source.size > stated_end + _END_TAG_BYTES + _ape_tag_bytes(source)


def _last_ogg_page(source: Source) -> bytes:
    end = source.read(max(0, source.size - _LONGEST_OGG_PAGE), _LONGEST_OGG_PAGE)
    _, mark, rest = end.rpartition(_OGG_MARK)
    return mark + rest if mark else b""


def has_several_ogg_streams(source: Source) -> bool:
    """Tracks side by side all start at once. Of joined files, the last has another serial."""
    if source.start.count(_OGG_FIRST_PAGE_MARK) > 1:
        return True
    last = _last_ogg_page(source)
    return len(last) >= _OGG_HEADER_BYTES and last[_OGG_SERIAL] != source.start[_OGG_SERIAL]


def ogg_goes_on(source: Source, offset: int) -> bool:
    """Whether more pages follow than one last packet and an end mark could fill."""
    return source.read(offset, 4 * _LONGEST_OGG_PAGE).count(_OGG_MARK) > 3


def is_cut_ogg(source: Source) -> bool:
    """Whether the last page is partial. A missing end mark proves nothing: recorders omit it."""
    page = _last_ogg_page(source) if source.start.startswith(_OGG_MARK) else b""
    if len(page) < _OGG_HEADER_BYTES:
        return bool(page)
    num_segments = page[_OGG_HEADER_BYTES - 1]
    sizes = page[_OGG_HEADER_BYTES:][:num_segments]
    return len(page) < _OGG_HEADER_BYTES + num_segments + sum(sizes)
