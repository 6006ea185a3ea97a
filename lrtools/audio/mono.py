"""From a decoded recording to the mono samples of its utterances, at the rate asked for."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from lrtools.audio.decode import Sound
from lrtools.errors import LrtoolsError
from lrtools.utterance import Utterance

SECONDS_PAST_END = 0.5  # As in Kaldi, a segment may overshoot its recording by this much.


def _mix(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The mean of the channels, with any in opposite phase to the loudest turned over."""
    scatter: np.ndarray | float = 0.0
    for block in blocks:
        centred = block - block.mean(axis=0)
        scatter = np.asarray(scatter + centred.T @ centred, np.float64)
        power = scatter.diagonal()
        opposed = scatter[power.argmax()] < -0.5 * np.sqrt(power * power.max())
        yield block @ (np.where(opposed, -1, 1) / len(power)).astype(np.float32)


def _resample(blocks: Iterable[np.ndarray], old_rate: int, rate: int) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(old_rate, rate, 1)
    for block in blocks:
        yield resampler.resample_chunk(np.ascontiguousarray(block))
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def past_the_end(utterance: Utterance, seconds: float) -> LrtoolsError | None:
    if 0 < utterance.start >= seconds or (utterance.end or 0) > seconds + SECONDS_PAST_END:
        return LrtoolsError(
            f"{utterance.recording.location or 'the audio'} lasts {seconds:.2f} s, but "
            f"{utterance.key} reaches "
            f"{utterance.end or utterance.start:g} s; correct the times, which are in seconds"
        )
    return None


def _cut(sound: Sound, utterance: Utterance) -> Iterator[np.ndarray]:
    first = round(utterance.start * sound.rate)
    last = None if utterance.end is None else round(utterance.end * sound.rate)
    position = min(first, sound.length)
    for block in sound.read(first, last):
        position += len(block)
        yield block
    if error := past_the_end(utterance, position / sound.rate):
        raise error


def mono_blocks(sound: Sound, utterance: Utterance, rate: int) -> Iterator[np.ndarray]:
    """Stream one utterance of an open recording."""
    channel = utterance.channel
    if channel is None:
        channel = 0 if sound.channels == 1 else utterance.recording.side
    if channel is not None and channel >= sound.channels:
        raise LrtoolsError(
            f"{sound.name} has {sound.channels} channel(s), but channel {channel} is asked for; "
            "channels are numbered from 0"
        )
    cut = _cut(sound, utterance)
    blocks = _mix(cut) if channel is None else (block[:, channel] for block in cut)
    return blocks if sound.rate == rate else _resample(blocks, sound.rate, rate)
