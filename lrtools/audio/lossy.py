"""A round trip through a lossy codec, in memory."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import soxr

from lrtools.audio.packets import without_side_data

_PEAK = 0.5  # Of full scale: a codec's quality depends on the level.
_FULL_SCALE = 32768


@dataclass(frozen=True)
class Codec:
    name: str  # FFmpeg's
    kbit_rates: Sequence[int]
    sample_rates: Sequence[int] = (8000, 16000, 24000)
    sample_format: str = "fltp"
    delay: int = 0  # Samples that the round trip puts before the audio
    options: Mapping[str, str] = field(default_factory=dict)  # These choose the fast encoders.


CODECS = {
    "mp3": Codec("libmp3lame", range(8, 65, 8), delay=1105, options={"compression_level": "7"}),
    "opus": Codec("libopus", range(6, 65), sample_format="s16", options={"compression_level": "2"}),
    "aac": Codec("aac", range(8, 49), delay=1024, options={"aac_coder": "fast"}),
    "g726": Codec("g726", range(16, 41, 8), sample_rates=(8000,), sample_format="s16"),
}


def _encode(samples: np.ndarray, rate: int, codec: Codec, kbit_rate: int) -> tuple[Any, list[Any]]:
    """The encoder, which holds what the decoder must be told, and its packets."""
    import av

    encoder: Any = av.CodecContext.create(codec.name, "w")
    encoder.sample_rate, encoder.layout, encoder.format = rate, "mono", codec.sample_format
    encoder.bit_rate, encoder.options = 1000 * kbit_rate, dict(codec.options)
    if codec.sample_format == "s16":
        samples = (samples * _FULL_SCALE).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(samples[None], codec.sample_format, "mono")
    frame.sample_rate, frame.pts = rate, 0
    return encoder, [*encoder.encode(frame), *encoder.encode(None)]


def _decode(encoder: Any, packets: list[Any], name: str) -> tuple[np.ndarray, int]:
    import av

    decoder: Any = av.CodecContext.create(name, "r")
    decoder.sample_rate, decoder.layout = encoder.sample_rate, "mono"
    decoder.extradata = encoder.extradata
    decoder.options = {"bits_per_coded_sample": str(encoder.bit_rate // encoder.sample_rate)}
    # Without the encoder's note of its delay, which for Opus is counted at the wrong rate
    bare_packets = map(without_side_data, packets)
    frames = [frame for packet in [*bare_packets, None] for frame in decoder.decode(packet)]
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    scale = _FULL_SCALE if samples.dtype == np.int16 else 1
    return samples.astype(np.float32) / scale, frames[0].sample_rate


def through_codec(samples: np.ndarray, rate: int, name: str, kbit_rate: int) -> np.ndarray:
    """The samples after coding and decoding, with their length, timing and level as they were."""
    codec = CODECS[name]
    codec_rate = next((r for r in codec.sample_rates if r >= rate), codec.sample_rates[-1])
    gain = _PEAK / max(float(np.abs(samples).max()), 1e-30)
    padded = np.pad(samples * gain, (0, rate // 10))  # The end must come out too.
    resampled = soxr.resample(padded.astype(np.float32), rate, codec_rate)
    encoder, packets = _encode(resampled, codec_rate, codec, kbit_rate)
    decoded, decoded_rate = _decode(encoder, packets, name)
    del encoder, packets
    gc.collect(0)  # PyAV's encoder holds large buffers in a reference cycle.
    return soxr.resample(decoded[codec.delay :], decoded_rate, rate)[: len(samples)] / gain
