"""Functions of a frame's neighbourhood, on whole recordings and on streams."""

from collections.abc import Callable

import numpy as np

from lrtools.frames.deltas import repeat_edges

FRAMES_AT_ONCE = 8192


def running(combine: np.ufunc, values: np.ndarray, reach: int) -> np.ndarray:
    """The minimum or maximum within ±`reach` frames, found by doubling the span."""
    result = repeat_edges(values, reach, reach)
    width, span = 2 * reach + 1, 1
    while span < width:
        step = min(span, width - span)
        result = combine(result[:-step], result[step:])
        span += step
    return result


class Sliding:
    """Applies a function to frames as they arrive, as if it were applied to all of them at once.

    The function gives one value per frame, which may depend on `before` earlier frames and `after`
    later ones. Every stretch that it gets starts at a multiple of `stride`.
    """

    def __init__(
        self,
        function: Callable[[np.ndarray], np.ndarray],
        dtype: type,
        before: int,
        after: int,
        stride: int = 1,
    ) -> None:
        self._function, self._dtype = function, np.dtype(dtype)
        self._before, self._after, self._stride = before, after, stride
        self._frames: list[np.ndarray] = []  # Those from `_start` to `_stop`
        self._start = self._stop = 0
        self._values = bytearray()  # Grows without a copy, which an array does not.
        self._num_final = 0  # Later frames may still change the values after these.

    def feed(self, frames: np.ndarray) -> None:
        for first in range(0, len(frames), FRAMES_AT_ONCE):
            self._frames.append(frames[first : first + FRAMES_AT_ONCE])
            self._stop += len(self._frames[-1])
            if self._stop - self._start >= FRAMES_AT_ONCE:
                self._update()

    def values(self, first: int = 0) -> np.ndarray:
        """From frame `first` on. The last ones are what they would be if the stream ended here."""
        size = self._dtype.itemsize
        if len(self._values) < self._stop * size:
            self._update()
        return np.frombuffer(self._values[first * size :], self._dtype)

    def over(self, frames: np.ndarray) -> np.ndarray:
        """The values for a whole recording."""
        if 0 < len(frames) <= FRAMES_AT_ONCE:
            return self._function(frames)
        self.feed(frames)
        return self.values()

    def _update(self) -> None:
        frames = np.concatenate(self._frames)
        fresh = self._function(frames)[self._num_final - self._start :]
        self._values[self._num_final * self._dtype.itemsize :] = fresh.astype(self._dtype).tobytes()
        self._num_final = max(0, self._stop - self._after)
        start = max(0, self._num_final - self._before) // self._stride * self._stride
        self._frames, self._start = [frames[start - self._start :]], start
