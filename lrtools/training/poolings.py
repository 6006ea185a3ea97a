"""What each kind of pooling needs, and the stages that train it on the frames of the sample."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from lrtools.jobs.task import Call
from lrtools.settings.pooling import MomentSettings
from lrtools.settings.subsystem import (
    IvectorPoolingSettings,
    PoolingSettings,
    SupervectorPoolingSettings,
)
from lrtools.settings.ubm import UbmSettings
from lrtools.stages.ivectors import extractor_memory, train_extractor
from lrtools.stages.phi import estimate_phi
from lrtools.stages.pooling import IvectorParts, MomentParts, PoolingParts, SupervectorParts
from lrtools.stages.statistics import accumulate_stats
from lrtools.stages.ubm import train_ubm, ubm_memory

FEATS_NAME = "feats.scp"
_PIECES_PER_IVECTOR_DIMENSION = 10
_ALIGNMENT_RATE = 5e9  # Frames x components x dimensions that one core aligns in a second


@dataclass(frozen=True)
class Sample:
    """The size of what a pooling is trained on."""

    frame_dimension: int
    num_frames: float
    num_pieces: int


@dataclass(frozen=True)
class PoolingNeeds:
    dimension: int  # Of a vector
    memory: float = 0  # Bytes, while it is trained
    disk: float = 0  # Bytes, for statistics
    training_seconds: float = 0  # Of one core
    seconds_per_frame: float = 0  # To make vectors


class PoolingPlan(Protocol):
    def parts(self) -> PoolingParts: ...

    def steps(self, sample: Sample) -> dict[str, Call]:
        """The calls that make the parts, in order and by name."""

    def needs(self, sample: Sample) -> PoolingNeeds: ...


@dataclass(frozen=True)
class _MomentPlan:
    settings: MomentSettings

    def parts(self) -> PoolingParts:
        return MomentParts(self.settings)

    def steps(self, sample: Sample) -> dict[str, Call]:
        return {}

    def needs(self, sample: Sample) -> PoolingNeeds:
        return PoolingNeeds(sample.frame_dimension * (2 if self.settings.deviation else 1))


@dataclass(frozen=True)
class _Ubm:
    """What supervectors and i-vectors share."""

    settings: UbmSettings
    folder: Path

    @property
    def path(self) -> str:
        return str(self.folder / "final.ubm")

    @property
    def stats(self) -> str:
        return str(self.folder / "stats.scp")

    def steps(self, with_statistics: bool) -> dict[str, Call]:
        feats = str(self.folder / FEATS_NAME)
        steps = {"UBM": Call.of(train_ubm, feats, self.path, self.settings)}
        if with_statistics:
            steps["statistics"] = Call.of(
                accumulate_stats, self.path, feats, self.stats, False, None
            )
        return steps

    def shape(self, sample: Sample) -> tuple[int, int]:
        dimension = min(self.settings.whiten or sample.frame_dimension, sample.frame_dimension)
        return self.settings.components_for(sample.num_frames), dimension

    def needs(self, sample: Sample, with_statistics: bool) -> PoolingNeeds:
        components, dimension = self.shape(sample)
        per_frame = components * dimension / _ALIGNMENT_RATE
        passes = 1 + self.settings.num_iters + with_statistics
        return PoolingNeeds(
            components * dimension,
            memory=ubm_memory(self.settings, sample.frame_dimension, sample.num_frames),
            disk=4 * sample.num_pieces * components * (1 + dimension) if with_statistics else 0,
            training_seconds=passes * sample.num_frames * per_frame,
            seconds_per_frame=per_frame,
        )


class _SupervectorPlan:
    def __init__(self, settings: SupervectorPoolingSettings, folder: Path) -> None:
        self.settings, self.ubm = settings, _Ubm(settings.ubm, folder)
        self.phi = str(folder / "final.phi") if settings.phi else None

    def parts(self) -> PoolingParts:
        return SupervectorParts(self.ubm.path, self.settings.supervector, self.phi)

    def steps(self, sample: Sample) -> dict[str, Call]:
        steps = self.ubm.steps(with_statistics=bool(self.phi))
        if self.phi:  # By utterance: pooled by language, Φ would tell the folds their labels.
            arguments = self.ubm.path, self.ubm.stats, self.phi, self.settings.phi, None
            steps["relevance"] = Call.of(estimate_phi, *arguments)
        return steps

    def needs(self, sample: Sample) -> PoolingNeeds:
        needs = self.ubm.needs(sample, with_statistics=bool(self.phi))
        if self.settings.supervector.variance_weight:
            return dataclasses.replace(needs, dimension=2 * needs.dimension)
        return needs


class _IvectorPlan:
    def __init__(self, settings: IvectorPoolingSettings, folder: Path) -> None:
        self.settings, self.ubm = settings.ivector, _Ubm(settings.ubm, folder)
        self.extractor = str(folder / "final.ie")

    def _dimension(self, sample: Sample) -> int:
        supported = max(2, sample.num_pieces // _PIECES_PER_IVECTOR_DIMENSION)
        return min(self.settings.dimension, supported)

    def parts(self) -> PoolingParts:
        return IvectorParts(self.ubm.path, self.extractor)

    def steps(self, sample: Sample) -> dict[str, Call]:
        settings = replace(self.settings, dimension=self._dimension(sample))
        train = Call.of(train_extractor, self.ubm.path, self.ubm.stats, self.extractor, settings)
        return self.ubm.steps(with_statistics=True) | {"i-vector extractor": train}

    def needs(self, sample: Sample) -> PoolingNeeds:
        needs, rank = self.ubm.needs(sample, with_statistics=True), self._dimension(sample)
        memory = max(needs.memory, extractor_memory(*self.ubm.shape(sample), rank))
        return dataclasses.replace(needs, dimension=rank, memory=memory)


def plan_pooling(settings: PoolingSettings, folder: Path) -> PoolingPlan:
    if isinstance(settings, SupervectorPoolingSettings):
        return _SupervectorPlan(settings, folder)
    if isinstance(settings, IvectorPoolingSettings):
        return _IvectorPlan(settings, folder)
    return _MomentPlan(settings)
