"""From a decoded recording to the mono samples of its utterances, at the rate asked for."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from lrtools.audio.sides import watch_sides
from lrtools.audio.sound import Sound
from lrtools.errors import LrtoolsError
from lrtools.utterance import Utterance

SECONDS_PAST_END = 0.5  # As in Kaldi, a segment may overshoot its recording by this much.
_OPPOSED_CORRELATION = -0.5


def _mix(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The mean of the channels, with any in opposite phase to the loudest turned over."""
    scatter: np.ndarray | float = 0.0  # channels x channels, over the blocks so far
    for block in blocks:
        centred = block - block.mean(axis=0)
        scatter = np.asarray(scatter + centred.T @ centred, np.float64)
        power = scatter.diagonal()
        loudest = power.argmax()
        is_opposed = scatter[loudest] < _OPPOSED_CORRELATION * np.sqrt(power * power[loudest])
        weights = np.where(is_opposed, -1, 1) / len(power)
        yield block @ weights.astype(np.float32)


def _resample(blocks: Iterable[np.ndarray], old_rate: int, rate: int) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(old_rate, rate, 1)
    try:
        for block in blocks:
            yield resampler.resample_chunk(np.ascontiguousarray(block))
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
    finally:
        del resampler  # If an error's traceback kept it until the exit, soxr would report a leak.


def past_the_end(utterance: Utterance, seconds: float) -> LrtoolsError | None:
    starts_late = utterance.start > 0 and utterance.start >= seconds
    ends_late = utterance.end is not None and utterance.end > seconds + SECONDS_PAST_END
    if not (starts_late or ends_late):
        return None
    return LrtoolsError(
        f"{utterance.recording.location or 'the audio'} lasts {seconds:.2f} s, but "
        f"{utterance.key} reaches {utterance.end or utterance.start:g} s; "
        "correct the times, which are in seconds"
    )


def _cut(sound: Sound, utterance: Utterance) -> Iterator[np.ndarray]:
    first = round(utterance.start * sound.rate)
    last = None if utterance.end is None else round(utterance.end * sound.rate)
    yield from sound.read(first, last)
    if sound.seconds is not None and (error := past_the_end(utterance, sound.seconds)):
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
    if channel is None and sound.channels == 2:
        cut = watch_sides(cut, sound.name, sound.rate)
    blocks = _mix(cut) if channel is None else (block[:, channel] for block in cut)
    return blocks if sound.rate == rate else _resample(blocks, sound.rate, rate)
