"""Ogg Opus, through the libopus that PyAV brings.

soundfile's build of libopus is less than half as fast. PyAV's own decoders work at 48 kHz only,
and resampling that gives other samples than decoding at the file's rate. So PyAV reads the
packets, and libopus is called directly.
"""

import ctypes
from collections.abc import Iterator
from functools import cache

import numpy as np

from lrtools.audio.damage import Damage, cut_short
from lrtools.audio.ffmpeg import open_container
from lrtools.audio.sound import BLOCK_SAMPLES, Sound
from lrtools.audio.sources import Source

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
    """Whether the header (RFC 7845, section 5.1) asks for no gain and no channel mapping."""
    header = start.partition(b"OpusHead")[2]
    return header[8:11] == bytes(3)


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

    def add(self, packet_address: int, size: int) -> int:
        """Decode a packet, unless the buffer is full. Returns its samples; 0 if it is bad."""
        assert not self.is_full
        target = self._address + self.count * self._row_bytes
        added = max(0, self._decode(self._state, packet_address, size, target, self._room, 0))
        self.count += added
        return added

    def take(self) -> np.ndarray:
        block, self.count = self._buffer[: self.count].copy(), 0
        return block


class OpusSound(Sound):
    length: int
    coding = "OPUS"

    def __init__(self, source: Source, rate: int, channels: int, length: int) -> None:
        super().__init__(source.name, rate, channels, length)
        self._source = source
        self._damage = Damage(source.name)

    def read(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        end = self.length if last is None else min(last, self.length)
        position = first
        if first >= end:
            return
        for start, block in self._placed_blocks(first, end):
            if (missing := min(start, end) - position) > 0:
                self._damage.add(position / self.rate, missing / self.rate)
                self._damage.check_share(self.length / self.rate)
                yield np.zeros((missing, self.channels), np.float32)
                position += missing
            part = block[max(position - start, 0) : max(end - start, 0)]
            if len(part):
                yield part
                position += len(part)
        if position < end:
            raise cut_short(self.name)

    def close(self) -> None:
        self._damage.warn()

    def _placed_blocks(self, first: int, end: int) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks that cover the range but for lost packets, each with its first sample's number."""
        import av

        ticks = _CLOCK_RATE // self.rate  # Per sample
        warm_start = max(0, first - round(_WARM_UP_SECONDS * self.rate))
        decoder = _Decoder(self.rate, self.channels, min(BLOCK_SAMPLES, end - warm_start))
        with open_container(self._source, "ogg") as container:
            track = container.streams.audio[0]
            pre_skip = int.from_bytes((track.codec_context.extradata or b"")[10:12], "little")
            origin = (track.start_time or 0) - pre_skip
            start = expected = None
            try:
                if warm_start:
                    container.seek(origin + warm_start * ticks, stream=track)
                for packet in container.demux(track):
                    if not packet.size or packet.pts is None:
                        continue
                    place = (packet.pts - origin) // ticks - pre_skip // ticks
                    if place < warm_start and warm_start:
                        continue
                    if expected is not None and place < expected:
                        place = expected  # The last page's time is early by what is trimmed.
                    if start is not None and (place != expected or decoder.is_full):
                        yield start, decoder.take()
                        start = None
                    start = place if start is None else start
                    expected = place + decoder.add(packet.buffer_ptr, packet.size)
                    if expected >= end:
                        break
            except av.FFmpegError as error:
                raise cut_short(self.name) from error
            if start is not None:
                yield start, decoder.take()
