"""Telling a call with a speaker on each channel from ordinary stereo.

The waveforms of one source may differ much between two microphones, but their loudness rises and
falls together. So the test is whether each channel is at times loud while the other is quiet.
"""

from collections.abc import Iterator

import numpy as np

from lrtools.audio import notices

_WINDOW_SECONDS = 0.1
_PEAK_PERCENTILE, _FLOOR_PERCENTILE = 98, 5
_SILENCE_DB = -70
_SPEECH_RANGE_DB = 15  # Speech is within this much of its channel's peak, and above the floor.
_ALONE_MARGIN_DB = 15
_MIN_WINDOWS_ALONE, _MIN_SHARE_ALONE = 3, 0.1


def sides_differ(powers: np.ndarray) -> bool:
    """`powers` is windows x 2."""
    if not len(powers):
        return False
    levels = np.maximum(10 * np.log10(powers + 1e-20), _SILENCE_DB)
    floor, peak = np.percentile(levels, [_FLOOR_PERCENTILE, _PEAK_PERCENTILE], axis=0)
    below_peak = peak - levels
    is_speech = (below_peak < _SPEECH_RANGE_DB) & (levels > floor + _SPEECH_RANGE_DB)
    is_alone = is_speech & (below_peak[:, ::-1] - below_peak > _ALONE_MARGIN_DB)
    needed = np.maximum(_MIN_WINDOWS_ALONE, _MIN_SHARE_ALONE * is_speech.sum(axis=0))
    return bool((is_alone.sum(axis=0) >= needed).all())


def watch_sides(blocks: Iterator[np.ndarray], name: str, rate: int) -> Iterator[np.ndarray]:
    """Pass on two-channel blocks that will be mixed, with a notice if their speech differs."""
    if not notices.mixed_sides.is_due(name):
        yield from blocks
        return
    window = round(_WINDOW_SECONDS * rate)
    powers = [np.zeros((0, 2))]
    unused = np.zeros((2, 0), np.float32)  # channels x samples, less than a window
    try:
        for block in blocks:
            samples = np.concatenate([unused, np.ascontiguousarray(block.T)], axis=1)
            count = samples.shape[1] // window
            windows, unused = np.split(samples, [count * window], axis=1)
            powers.append(windows.reshape(2, count, window).var(axis=2).T)
            yield block
    except GeneratorExit:  # The reader has heard enough, and what it heard was mixed.
        pass
    if sides_differ(np.concatenate(powers)):
        notices.mixed_sides.give(
            name,
            "has different speech on its two channels, which were mixed; to keep them apart, "
            "use --channel, --each-channel or a manifest's channel column",
        )
