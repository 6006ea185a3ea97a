"""Frames from a pretrained encoder: its layers, its decoder's states, or its own detection."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
import soxr

from lrtools.errors import LrtoolsError
from lrtools.formats.encoder_store import StoredEncoder
from lrtools.frames.front_end import Signal
from lrtools.frames.whisper.architecture import Architecture, Shapes
from lrtools.frames.whisper.log_mel import HOP, RATE, log_mel
from lrtools.frames.whisper.network import DECODER_STATES, LANGUAGE_LOGITS, Outputs, layer_output
from lrtools.runtime.threads import ordered_map
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.encoder import EncoderSettings
from lrtools.vectors.moments import with_same_moments

MARGIN_FRAMES = 15  # Short pauses stay: the encoder was trained on natural speech.
LEVEL = 0.05  # The encoder is not blind to the level, so every utterance gets this RMS.
_SAMPLES_PER_FRAME = 2 * HOP  # Of the encoder's output
_DEFAULT_NUM_LAYERS = 5
_PRODUCTS_PER_SECOND = 1e11  # Roughly, on one core; from half of this with AVX2 to twice with VNNI
_RUNTIME_BYTES = 1.5e8


@dataclass(frozen=True)
class EncoderCosts:
    dimension: int  # Of a frame
    frames_per_second: float  # 0 where a window gives one row, whatever its length
    resident_bytes: float  # Once for all the outputs of one encoder, as is `cpu_seconds`
    cpu_seconds: float  # Per second of audio


class _Window(NamedTuple):
    """At most 30 s of an utterance. The windows of one utterance are of equal length."""

    owner: int  # The utterance's number
    samples: np.ndarray
    is_whole: bool


def _with_layers(settings: EncoderSettings, architecture: Architecture) -> EncoderSettings:
    """The settings with their layers filled in, if the encoder has the part that they ask for."""
    name, depth = settings.encoder, architecture.encoder_layers
    if settings.part != "encoder":
        if not architecture.decoder_layers:
            raise LrtoolsError(
                f"{name} has no decoder that tells languages apart, or its generation_config.json "
                "is missing; give a whole multilingual model, such as openai/whisper-base"
            )
        return msgspec.structs.replace(settings, layers=None)
    spread = np.linspace(math.ceil(depth / 4), depth, _DEFAULT_NUM_LAYERS)
    layers = settings.layers_for(depth) or sorted({round(layer) for layer in spread})
    if layers[-1] > depth:
        raise LrtoolsError(
            f"{name} has {depth} layers, so none is number {layers[-1]}; choose other layers"
        )
    return msgspec.structs.replace(settings, layers=",".join(map(str, layers)))


def pin_encoder(settings: EncoderSettings, folder: str | None = None) -> EncoderSettings:
    """The settings with the revision, digest and layers filled in. Downloads if need be."""
    stored = StoredEncoder(settings, folder)
    return _with_layers(stored.settings, stored.architecture)


def _dimension(settings: EncoderSettings, architecture: Architecture) -> int:
    if settings.part == "detection":
        return len(architecture.languages)
    layers = len(settings.layer_numbers) or architecture.decoder_layers
    return layers * architecture.width


def encoder_costs(settings: EncoderSettings, folder: str | None = None) -> EncoderCosts:
    def num_weights(shapes: Shapes) -> int:
        return sum(map(math.prod, shapes.values()))

    architecture = StoredEncoder(settings, folder).architecture
    encoder, decoder = map(
        num_weights, (architecture.encoder_shapes(), architecture.decoder_shapes())
    )
    frames_per_second = RATE / _SAMPLES_PER_FRAME
    return EncoderCosts(
        _dimension(_with_layers(settings, architecture), architecture),
        frames_per_second if settings.part == "encoder" else 0,
        # A byte for each weight, and as much again while the runtime lays the weights out
        _RUNTIME_BYTES + 2 * (encoder + decoder),
        encoder * frames_per_second / _PRODUCTS_PER_SECOND,
    )


def spoken_samples(signal: Signal, sample_rate: int = RATE) -> np.ndarray:
    """The speech alone, limited to `sample_rate`, then at the encoder's rate and one level."""
    if not len(signal.speech):
        return signal.samples[:0]
    rate = min(signal.rate, sample_rate)
    samples = signal.at(rate)
    spans = signal.spans(MARGIN_FRAMES) * rate // FRAMES_PER_SECOND
    speech = np.concatenate([samples[first:last] for first, last in spans])
    speech = soxr.resample(speech - speech.mean(), rate, RATE)
    return speech * np.float32(LEVEL / max(float(speech.std()), 1e-30))


def _output_names(settings: EncoderSettings) -> list[str]:
    if settings.part == "encoder":
        return [layer_output(layer) for layer in settings.layer_numbers]
    return [DECODER_STATES if settings.part == "decoder" else LANGUAGE_LOGITS]


def _rows(settings: EncoderSettings, outputs: Outputs) -> np.ndarray:
    rows = np.hstack([outputs[name] for name in _output_names(settings)])
    return rows - np.logaddexp.reduce(rows[0]) if settings.part == "detection" else rows


def _batches(lengths: Sequence[int], limit: int) -> Iterator[list[int]]:
    """The items' numbers in batches of like length, each of at most `limit` when it is padded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > limit:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class EncoderFrames:
    """Several outputs of one encoder, from one pass. It is safe to use from several threads.

    `folder` is where to read the weights, if not where the settings say. With `moments_only`, the
    frames of long speech are replaced by a few with the same mean and deviation, to save memory.
    """

    def __init__(
        self,
        settings: Sequence[EncoderSettings],
        device: str = "cpu",
        folder: str | None = None,
        moments_only: bool = False,
    ) -> None:
        if len({(one.encoder, one.revision, one.digest) for one in settings}) != 1:
            raise ValueError("the settings must all name one encoder")
        stored = StoredEncoder(settings[0], folder)
        self.architecture = stored.architecture
        self.settings = [_with_layers(one, self.architecture) for one in settings]
        decode = any(one.part != "encoder" for one in self.settings)
        if decode:
            depth = self.architecture.encoder_layers
        else:
            depth = max(one.layer_numbers[-1] for one in self.settings)
        self._runner = stored.runner(depth, decode, device)
        self._moments_only = moments_only

    def __call__(self, signals: Sequence[Signal]) -> list[list[np.ndarray]]:
        """For each of the settings, a float32 matrix per signal. It has no rows for no speech."""
        frames: dict[EncoderSettings, list[np.ndarray]] = {}
        for rate in {one.sample_rate for one in self.settings}:
            wanted = [one for one in self.settings if one.sample_rate == rate]
            frames |= self._run([spoken_samples(signal, rate) for signal in signals], wanted)
        return [frames[one] for one in self.settings]

    def _run(
        self, utterances: Sequence[np.ndarray], wanted: Sequence[EncoderSettings]
    ) -> dict[EncoderSettings, list[np.ndarray]]:
        longest = self.architecture.max_frames * _SAMPLES_PER_FRAME
        windows = [
            _Window(owner, part, is_whole=len(part) == len(samples))
            for owner, samples in enumerate(utterances)
            if len(samples)
            for part in np.array_split(samples, math.ceil(len(samples) / longest))
        ]
        lengths = [len(window.samples) // HOP for window in windows]
        batches = list(_batches(lengths, self._runner.frames_per_batch))
        results = ordered_map(
            lambda batch: self._run_batch([windows[index] for index in batch], wanted), batches
        )
        by_window = dict(zip(chain(*batches), chain.from_iterable(results), strict=True))

        frames = {}
        for column, settings in enumerate(wanted):
            empty = np.zeros((0, _dimension(settings, self.architecture)), np.float32)
            parts = [[empty] for _ in utterances]
            for index, window in enumerate(windows):
                parts[window.owner].append(by_window[index][column])
            frames[settings] = [np.concatenate(own) for own in parts]
        return frames

    def _run_batch(
        self, windows: Sequence[_Window], wanted: Sequence[EncoderSettings]
    ) -> list[list[np.ndarray]]:
        """For each window, its rows for each of the settings."""
        spectrograms = [log_mel(one.samples, self.architecture.num_bands) for one in windows]
        names = sorted({name for one in wanted for name in _output_names(one)})
        results = []
        for window, outputs in zip(windows, self._runner.run(spectrograms, names), strict=True):
            rows = [_rows(one, outputs) for one in wanted]
            if self._moments_only and not window.is_whole:
                rows = [with_same_moments(own) for own in rows]
            results.append(rows)
        return results
