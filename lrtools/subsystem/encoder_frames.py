"""One vector an utterance: the mean and deviation of an encoder's units over the speech."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import soxr

from lrtools.frames.front_end import FrontEnd, Signal
from lrtools.frames.vad.energy import speech_spans
from lrtools.settings import FRAMES_PER_SECOND

if TYPE_CHECKING:
    from lrtools.frames.whisper.network import WhisperEncoder

MARGIN_FRAMES = 15  # Short pauses stay: the encoder was trained on natural speech.
LEVEL = 0.05  # The encoder is not blind to the level, so every utterance gets this RMS.


def spoken_samples(signal: Signal, detector: FrontEnd) -> np.ndarray:
    """The speech alone, at the encoder's rate and one level."""
    from lrtools.frames.whisper.network import RATE

    samples, rate, kept = signal.samples, signal.rate, signal.analysis(detector).kept
    if not len(kept):
        return samples[:0]
    spans = speech_spans(kept, MARGIN_FRAMES) * rate // FRAMES_PER_SECOND
    speech = np.concatenate([samples[first:last] for first, last in spans])
    speech = soxr.resample(speech - speech.mean(), rate, RATE)
    return speech * np.float32(LEVEL / max(float(speech.std()), 1e-30))


def embed(
    encoder: "WhisperEncoder", utterances: Sequence[np.ndarray], mapper: Callable[..., Any] = map
) -> np.ndarray:
    """A row for each result of `spoken_samples`; zeros for no speech."""
    owners, windows = [], []
    for index, samples in enumerate(utterances):
        if count := -(-len(samples) // encoder.max_samples):
            windows += np.array_split(samples, count)
            owners += [index] * count
    batches = encoder.batches([len(window) for window in windows])
    totals = np.zeros((len(utterances), 3, len(encoder.layers) * encoder.width))
    results = mapper(lambda batch: encoder.moments([windows[index] for index in batch]), batches)
    for batch, moments in zip(batches, results, strict=True):
        np.add.at(totals, [owners[index] for index in batch], moments)
    means, squares = (totals[:, order] / np.maximum(totals[:, 0], 1) for order in (1, 2))
    return np.hstack([means, np.sqrt(np.maximum(squares - means**2, 0))]).astype(np.float32)
