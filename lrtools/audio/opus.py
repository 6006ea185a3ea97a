"""Ogg Opus, through the libopus that PyAV brings.

soundfile's build of libopus is less than half as fast. PyAV's own decoders work at 48 kHz only,
and resampling that gives other samples than decoding at the file's rate. So PyAV reads the
packets, and libopus is called directly.
"""

import ctypes
from collections.abc import Generator, Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from lrtools.audio.damage import Damage, cut_short
from lrtools.audio.ffmpeg import open_container
from lrtools.audio.sound import BLOCK_SAMPLES, Sound, join_blocks
from lrtools.audio.sources import Source

if TYPE_CHECKING:
    from av import Packet

_PRE_SKIP, _GAIN_AND_MAPPING = slice(10, 12), slice(16, 19)  # In the header: RFC 7845, section 5.1
_CLOCK_RATE = 48000  # Opus counts time in samples at this rate.
_WARM_UP_SECONDS = 0.5  # After a seek, the decoder's state needs this long to settle.
_LONGEST_PACKET_SECONDS = 0.12


@cache
def _libopus() -> ctypes.CDLL:
    import av.codec.codec

    library = ctypes.CDLL(av.codec.codec.__file__)  # Symbols are also sought in what it links to.
    pointer, integer = ctypes.c_void_p, ctypes.c_int
    library.opus_decoder_init.argtypes = [pointer, integer, integer]
    library.opus_decode_float.argtypes = [pointer, pointer, integer, pointer, integer, integer]
    return library


def is_plain_opus(start: bytes) -> bool:
    """Whether the header asks for no gain and no channel mapping."""
    header = start[start.find(b"OpusHead") :]
    return header[_GAIN_AND_MAPPING] == bytes(3)


class _Decoder:
    """Decodes packets into a buffer, from which they are taken as one block."""

    def __init__(self, rate: int, channels: int, capacity: int) -> None:
        library = _libopus()
        self._decode = library.opus_decode_float
        self._state = ctypes.create_string_buffer(library.opus_decoder_get_size(channels))
        library.opus_decoder_init(self._state, rate, channels)
        self._room = round(_LONGEST_PACKET_SECONDS * rate)
        self._buffer = np.empty((capacity + self._room, channels), np.float32)
        self._address, self._row_bytes = self._buffer.ctypes.data, self._buffer.strides[0]
        self._capacity, self.count = capacity, 0

    @property
    def is_full(self) -> bool:
        return self.count >= self._capacity

    def add(self, packet: "Packet") -> int:
        """Decode a packet, and return the number of its samples: 0 if it is bad."""
        assert not self.is_full
        target = self._address + self.count * self._row_bytes
        result = self._decode(self._state, packet.buffer_ptr, packet.size, target, self._room, 0)
        added = max(0, result)  # An error code is negative.
        self.count += added
        return added

    def take(self) -> np.ndarray:
        block, self.count = self._buffer[: self.count].copy(), 0
        return block


def _placed_packets(source: Source, rate: int, first: int) -> Iterator[tuple[int, "Packet"]]:
    """The packets from sample `first` on, each with the number of its own first sample."""
    import av

    ticks_per_sample = _CLOCK_RATE // rate
    with open_container(source, "ogg") as container:
        track = container.streams.audio[0]
        pre_skip = int.from_bytes((track.codec_context.extradata or b"")[_PRE_SKIP], "little")
        origin = (track.start_time or 0) - pre_skip  # The time of the first packet
        try:
            if first:
                container.seek(origin + first * ticks_per_sample, stream=track)
            for packet in container.demux(track):
                if not packet.size or packet.pts is None:
                    continue
                place = (packet.pts - origin) // ticks_per_sample - pre_skip // ticks_per_sample
                if place >= first or not first:
                    yield place, packet
        except av.FFmpegError as error:
            raise cut_short(source.name) from error


def _placed_blocks(
    packets: Iterator[tuple[int, "Packet"]], decoder: _Decoder
) -> Generator[tuple[int, np.ndarray], None, None]:
    """Runs of samples, each with the number of its first. Lost packets leave gaps between them."""
    end = None  # Of the samples in the decoder's buffer
    for place, packet in packets:
        if end is not None and (place > end or decoder.is_full):
            yield end - decoder.count, decoder.take()
        # The last page's time is early by the samples that are trimmed from its end.
        start = place if end is None else max(place, end)
        end = start + decoder.add(packet)
    if end is not None:
        yield end - decoder.count, decoder.take()


class OpusSound(Sound):
    """A part that follows the one before goes on with the same decoder; any other part seeks."""

    length: int
    coding = "OPUS"

    def __init__(self, source: Source, rate: int, channels: int, length: int) -> None:
        super().__init__(source.name, rate, channels, length)
        self._source = source
        self._damage = Damage(source.name)
        self._blocks: Generator[tuple[int, np.ndarray], None, None] | None = None
        self._start, self._block = 0, join_blocks([], channels)  # The latest of those

    def read(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        end = self.length if last is None else min(last, self.length)
        if first >= end:
            return
        blocks, position = self._blocks_for(first, end), first
        while position < end:
            if position >= self._start + len(self._block):
                if (following := next(blocks, None)) is None:
                    raise cut_short(self.name)
                self._start, self._block = following
                continue
            if position < self._start:
                part = self._silence(position, min(self._start, end))
            else:
                part = self._block[position - self._start : end - self._start]
            position += len(part)
            yield part

    def close(self) -> None:
        if self._blocks:
            self._blocks.close()
        self._damage.warn()

    def _blocks_for(self, first: int, end: int) -> Iterator[tuple[int, np.ndarray]]:
        warm_start = max(0, first - round(_WARM_UP_SECONDS * self.rate))
        if self._blocks and self._start <= first and warm_start <= self._start + len(self._block):
            return self._blocks
        decoder = _Decoder(self.rate, self.channels, min(BLOCK_SAMPLES, end - warm_start))
        self._blocks = _placed_blocks(_placed_packets(self._source, self.rate, warm_start), decoder)
        self._start, self._block = warm_start, self._block[:0]
        return self._blocks

    def _silence(self, first: int, end: int) -> np.ndarray:
        self._damage.add(first / self.rate, (end - first) / self.rate)
        self._damage.check_share(self.length / self.rate)
        return np.zeros((end - first, self.channels), np.float32)
