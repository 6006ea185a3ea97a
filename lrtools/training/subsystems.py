"""A preset's subsystems, each with its folder and the files that training leaves there."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from lrtools.errors import LrtoolsError
from lrtools.settings import Settings
from lrtools.settings.classifier import ClassifierSettings
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.preset import Preset, SubsystemTables
from lrtools.subsystem.frames import FrameCosts, FrameSource, frame_source
from lrtools.training.options import TrainingOptions
from lrtools.training.plan import Piece
from lrtools.training.poolings import PoolingPlan, Sample, plan_pooling


@dataclass(frozen=True)
class SubsystemPlan:
    name: str
    folder: Path
    source: FrameSource
    frame_costs: FrameCosts
    pooling: PoolingPlan
    classifiers: dict[Path, ClassifierSettings]  # By the file that each goes to

    @property
    def stores_frames(self) -> bool:
        """Those of the sample are kept, where a pooling is trained on them."""
        return bool(self.pooling.parts().files())

    def sample(self, pieces: Sequence[Piece]) -> Sample:
        num_frames = sum(piece.seconds for piece in pieces) * self.frame_costs.per_second
        return Sample(self.frame_costs.dimension, num_frames, len(pieces))


def _pinned(settings: EncoderSettings, chosen: str | None) -> EncoderSettings:
    from lrtools.formats.hub import OfflineError
    from lrtools.subsystem.encoder_frames import pin_encoder

    if chosen and chosen != settings.encoder:
        settings = replace(settings, encoder=chosen, revision=None, digest=None)
    try:
        return pin_encoder(settings)
    except OfflineError as error:
        raise LrtoolsError(f"{error}; or give --preset fast, which needs no download") from error


def _settled(tables: SubsystemTables, options: TrainingOptions) -> SubsystemTables:
    """With the user's seed in every part, languages weighted equally, and the encoder pinned."""
    settled: dict[str, Settings] = {}
    for name, part in tables.tables().items():
        if hasattr(part, "seed"):
            part = replace(part, seed=part.seed ^ options.seed)
        settled[name] = replace(part, balance=True) if name in tables.classifiers else part
    if tables.encoder:
        settled["encoder"] = _pinned(tables.encoder, options.encoder)
    return replace(tables, **settled)


def plan_subsystems(preset: Preset, options: TrainingOptions, parent: Path) -> list[SubsystemPlan]:
    if options.encoder and not any(tables.encoder for tables in preset.subsystem):
        raise LrtoolsError(f"the preset {options.preset} has no encoder; give --preset neural")
    plans = []
    for tables in preset.subsystem:
        settings, folder = _settled(tables, options).settings(), parent / tables.name
        classifiers = {
            folder / f"final.{one.__struct_config__.tag}": one for one in settings.classifiers
        }
        source, pooling = frame_source(settings.frames), plan_pooling(settings.pooling, folder)
        plans.append(
            SubsystemPlan(tables.name, folder, source, source.costs(), pooling, classifiers)
        )
    return plans
