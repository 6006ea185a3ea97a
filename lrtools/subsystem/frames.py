"""The first part of a subsystem: from audio to frames, by a cepstral front end or an encoder."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from lrtools.formats.record import Lineage
from lrtools.frames.front_end import FrontEnd, Signal
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.front_end import FrontEndSettings
from lrtools.settings.subsystem import FramesSettings

_FRONT_END_SECONDS = 1 / 3000  # Of one core, for a second of audio

# From signals to their frames, for each of several sources. A matrix is empty for no speech.
Extractor = Callable[[Sequence[Signal]], list[list[np.ndarray]]]


class Placement(msgspec.Struct, frozen=True):
    """Where an encoder runs, and the folder of its weights if they are not to be downloaded."""

    device: str = "cpu"
    folder: str | None = None


class FrameCosts(NamedTuple):
    dimension: int
    per_second: float  # Frames in a second of speech
    memory: float  # Bytes that each process holds
    cpu_seconds: float  # For a second of audio


class CepstralSource(msgspec.Struct, frozen=True, tag="cepstra", tag_field="kind"):
    front_end: FrontEnd  # With its filterbank, which is slow to make

    @property
    def settings(self) -> FrontEndSettings:
        return self.front_end.settings

    @property
    def shared_work(self) -> object:
        """Sources that agree on this are computed together."""
        return None

    def lineage(self) -> Lineage:
        return {"front-end": msgspec.to_builtins(self.settings)}

    def costs(self) -> FrameCosts:
        num_speeds = 3 if self.settings.speed_spread else 1
        per_second = num_speeds * FRAMES_PER_SECOND
        return FrameCosts(self.settings.dimension, per_second, 0, num_speeds * _FRONT_END_SECONDS)

    @staticmethod
    def extractor(
        sources: Sequence["CepstralSource"], placement: Placement, moments_only: bool
    ) -> Extractor:
        return lambda signals: [
            [signal.features(source.front_end) for signal in signals] for source in sources
        ]


class EncoderSource(msgspec.Struct, frozen=True, tag="encoder", tag_field="kind"):
    settings: EncoderSettings

    @property
    def shared_work(self) -> object:
        return self.settings.encoder, self.settings.revision, self.settings.digest

    def lineage(self) -> Lineage:
        fields = msgspec.to_builtins(self.settings)
        return {"encoder": {name: value for name, value in fields.items() if value is not None}}

    def costs(self) -> FrameCosts:
        from lrtools.subsystem.encoder_frames import encoder_costs

        costs = encoder_costs(self.settings)
        return FrameCosts(
            costs.dimension, costs.frames_per_second, costs.resident_bytes, costs.cpu_seconds
        )

    @staticmethod
    def extractor(
        sources: Sequence["EncoderSource"], placement: Placement, moments_only: bool
    ) -> Extractor:
        from lrtools.subsystem.encoder_frames import EncoderFrames

        settings = [source.settings for source in sources]
        return EncoderFrames(settings, placement.device, placement.folder, moments_only)


FrameSource = CepstralSource | EncoderSource


def frame_source(settings: FramesSettings) -> FrameSource:
    if isinstance(settings, EncoderSettings):
        return EncoderSource(settings)
    return CepstralSource(FrontEnd.build(settings))


def source_of(lineage: Lineage) -> FrameSource | None:
    """The source that an artefact's record names, if it names one."""
    if "encoder" in lineage:
        return frame_source(msgspec.convert(lineage["encoder"], EncoderSettings))
    if "front-end" in lineage:
        return frame_source(msgspec.convert(lineage["front-end"], FrontEndSettings))
    return None


class FrameMaker:
    """Makes the frames of several sources, and does once the work that they share.

    `moments_only` says that nothing but the frames' mean and deviation will be used.
    """

    def __init__(
        self, sources: Sequence[FrameSource], placement: Placement, moments_only: bool = False
    ) -> None:
        groups: dict[object, dict] = defaultdict(dict)
        for source in sources:
            groups[source.shared_work][source.settings] = source
        self._extractors = []
        for group in groups.values():
            members = list(group.values())
            extractor = members[0].extractor(members, placement, moments_only)
            self._extractors.append((list(group), extractor))
        # On a processor, an encoder takes one utterance at a time anyway.
        self.gains_from_batches = placement.device != "cpu"

    def __call__(self, signals: Sequence[Signal]) -> dict[FramesSettings, list[np.ndarray]]:
        frames: dict[FramesSettings, list[np.ndarray]] = {}
        for settings, extract in self._extractors:
            frames.update(zip(settings, extract(signals), strict=True))
        return frames
