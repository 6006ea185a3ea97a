"""Decoding headerless audio that arrives in chunks, as from a telephone call."""

from typing import cast

import numpy as np

from lrtools.audio.ffmpeg import frame_samples
from lrtools.audio.raw_formats import find_coding
from lrtools.audio.sound import join_blocks
from lrtools.errors import LrtoolsError


class ChunkDecoder:
    """Bytes to samples. A chunk may end anywhere, even within a sample."""

    def __init__(self, coding: str, channels: int = 1) -> None:
        import av

        found = find_coding(coding, channels)
        self._name, self._channels = coding, channels
        self._unit_bytes = found.unit_bytes * channels
        self._unused = b""
        self._codec = cast(av.AudioCodecContext, av.CodecContext.create(found.codec, "r"))
        self._codec.sample_rate = found.rate  # FFmpeg wants one; it does not change the samples.
        self._codec.layout = "mono"  # Interleaved channels are separated afterwards.

    def decode(self, chunk: bytes | bytearray | memoryview) -> np.ndarray:
        """The samples that this chunk completes: float32, samples x channels."""
        import av

        data = self._unused + bytes(chunk)
        whole = len(data) - len(data) % self._unit_bytes
        self._unused = data[whole:]
        try:
            frames = self._codec.decode(av.Packet(data[:whole])) if whole else []
        except av.FFmpegError as error:
            raise LrtoolsError(f"the bytes are not {self._name}; check the coding") from error
        samples = join_blocks([frame_samples(frame) for frame in frames], 1)
        if not np.isfinite(samples).all():
            raise LrtoolsError(f"as {self._name}, the bytes hold NaN or infinity; check the coding")
        return samples.reshape(-1, self._channels)
