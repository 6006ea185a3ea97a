"""Files that libsndfile would misread, and how to tell them."""

import os
import re
from typing import BinaryIO

UNKNOWN_BYTES = 0x7F000000  # Programs that write to a pipe claim about 2 or 4 GiB.

_XING = re.compile(b"\0\0(?:Xing|Info)\0\0\0(?=.)", re.S)
_MP3_START_BYTES, _END_TAG_BYTES = 1 << 16, 2048
_OGG_MARK, _OGG_SERIAL, _OGG_HEADER_BYTES, _LONGEST_OGG_PAGE = b"OggS\0", slice(14, 18), 27, 65307
_SAMPLE_CHUNKS, _WHOLE_CHUNKS = "data|SSND|Data Size|riff|Riff size", "RIFF|FORM"
_PLAIN_WAV_CODINGS = (1, 3, 6, 7, 0xFFFE)  # PCM, float, A-law, mu-law, and "extensible"
_FULL_LOG = 2000  # Characters, after which libsndfile's log notes no more chunks


def log_shows_a_cut(log: str) -> bool:
    """For WAV and its kin. The outer size is often wrong in whole files, so it is a last resort."""
    chunks = f"{_SAMPLE_CHUNKS}|{_WHOLE_CHUNKS}" if len(log) > _FULL_LOG else _SAMPLE_CHUNKS
    sizes = re.findall(rf"(?m)^ *(?:{chunks}) *: (\d+) \(should be (\d+)", log)
    return any(int(present) + 8 < int(claimed) < UNKNOWN_BYTES for claimed, present in sizes)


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


def skip_id3_tag(stream: BinaryIO) -> None:
    """Go to an MP3's first frame. From a pipe, libsndfile cannot get past cover art."""
    stream.seek(0)
    tag = stream.read(10)
    size = sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1]))
    stream.seek(len(tag) + size if tag.startswith(b"ID3") else 0)


def states_mp3_length(stream: BinaryIO) -> bool:
    """Only a Xing or Info frame does. Otherwise libsndfile guesses, and stops there."""
    skip_id3_tag(stream)
    return _XING.search(stream.read(_MP3_START_BYTES)) is not None


def is_mp3_chain(stream: BinaryIO) -> bool:
    """Whether several MP3 files were joined end to end; libsndfile reads only the first."""
    skip_id3_tag(stream)
    first, start = stream.tell(), stream.read(_MP3_START_BYTES)
    xing = _XING.search(start)
    if not xing or start[xing.end()] & 3 != 3:  # The flags say that frames and bytes follow.
        return False
    stated_bytes = int.from_bytes(start[xing.end() + 5 :][:4])
    size = stream.seek(0, os.SEEK_END)
    stream.seek(max(0, size - _END_TAG_BYTES))
    ape_footer = b"".join(stream.read().split(b"APETAGEX")[1:][-1:])
    tag_bytes = _END_TAG_BYTES + int.from_bytes(ape_footer[4:8], "little")
    return size - first - xing.start() > stated_bytes + tag_bytes


def last_ogg_page(stream: BinaryIO) -> bytes:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - _LONGEST_OGG_PAGE))
    _, mark, rest = stream.read().rpartition(_OGG_MARK)
    return mark + rest if mark else b""


def is_ogg_chain(stream: BinaryIO, last: bytes) -> bool:
    """Whether Ogg files were joined: the `last` page then has another serial than the first."""
    stream.seek(0)
    first = stream.read(_OGG_HEADER_BYTES)
    return len(last) >= _OGG_HEADER_BYTES and last[_OGG_SERIAL] != first[_OGG_SERIAL]


def is_cut_ogg(page: bytes) -> bool:
    """Whether the last page is partial. A missing end mark proves nothing: recorders omit it."""
    if len(page) < _OGG_HEADER_BYTES:
        return bool(page)
    num_segments = page[_OGG_HEADER_BYTES - 1]
    sizes = page[_OGG_HEADER_BYTES:][:num_segments]
    return len(page) < _OGG_HEADER_BYTES + num_segments + sum(sizes)
