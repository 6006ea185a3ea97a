"""Cutting long clips."""

import math
from dataclasses import replace

from lrtools.corpora.clip import Clip

NOMINAL_SECONDS = (3, 10, 30)


def nominal_duration(seconds: float) -> int:
    return min(NOMINAL_SECONDS, key=lambda nominal: abs(math.log(max(seconds, 0.01) / nominal)))


def excerpt(clip: Clip, offset: float, seconds: float) -> Clip:
    """Part of a clip, with a key of its own."""
    start = round(clip.utterance.start + offset, 3)
    end = round(start + seconds, 3)
    key = f"{clip.key}-{round(start * 100):07d}-{round(end * 100):07d}"
    utterance = replace(clip.utterance, key=key, start=start, end=end)
    return replace(clip, utterance=utterance, stated_seconds=None)


def cut(clip: Clip, seconds: float, longest: float) -> list[tuple[Clip, float]]:
    """Equal pieces of at most `longest` seconds, or 1 % more, each with its length."""
    count = math.ceil(seconds / longest - 0.01)
    if count <= 1:
        return [(clip, seconds)]
    length = seconds / count
    return [(excerpt(clip, index * length, length), length) for index in range(count)]
