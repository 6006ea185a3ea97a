"""A short way through the commonest file. For a short clip, libsndfile's opening costs the most."""

import io
import wave
from collections.abc import Iterator

import numpy as np

from lrtools.audio.sound import BLOCK_SAMPLES, Sound
from lrtools.audio.sources import Source

_SAMPLE_BYTES = 2


class PlainWavSound(Sound):
    length: int
    coding = "PCM_16"

    def __init__(self, source: Source, header: wave.Wave_read, offset: int) -> None:
        rate, channels, length = header.getframerate(), header.getnchannels(), header.getnframes()
        super().__init__(source.name, rate, channels, length)
        self._source, self._offset, self._row_bytes = source, offset, _SAMPLE_BYTES * channels

    def read(self, first: int, last: int | None) -> Iterator[np.ndarray]:
        end = self.length if last is None else min(last, self.length)
        for start in range(first, end, BLOCK_SAMPLES):
            size = min(BLOCK_SAMPLES, end - start) * self._row_bytes
            data = self._source.read(self._offset + start * self._row_bytes, size)
            samples = np.frombuffer(data, "<i2").reshape(-1, self.channels)
            yield np.multiply(samples, 2**-15, dtype=np.float32)


def open_plain_wav(source: Source) -> Sound | None:
    """None unless it is 16-bit PCM, with sizes in its header that agree with the file's."""
    stated_size = 8 + int.from_bytes(source.start[4:8], "little")
    if not source.start.startswith(b"RIFF") or stated_size != source.size:
        return None
    start = io.BytesIO(source.start)
    try:
        header = wave.Wave_read(start)
    except (wave.Error, EOFError, RuntimeError):
        return None
    offset = start.tell()
    data_bytes = header.getnframes() * header.getnchannels() * _SAMPLE_BYTES
    if header.getsampwidth() != _SAMPLE_BYTES or not 0 < data_bytes <= source.size - offset:
        return None
    return PlainWavSound(source, header, offset)
