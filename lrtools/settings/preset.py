"""A preset as people write it in TOML: the name of each table says which kind of part it is."""

import logging
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from lrtools.settings import Settings
from lrtools.settings.classifier import GaussianSettings, SvmSettings
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.front_end import FrontEndSettings
from lrtools.settings.phi import PhiSettings
from lrtools.settings.pooling import IvectorSettings, MomentSettings, SupervectorSettings
from lrtools.settings.subsystem import (
    IvectorPoolingSettings,
    PoolingSettings,
    SubsystemSettings,
    SupervectorPoolingSettings,
)
from lrtools.settings.ubm import UbmSettings

log = logging.getLogger(__name__)

FRAMES_PER_COMPONENT = 400  # A preset's UBM shrinks until each component has this many.

ClassifierNames = Annotated[tuple[Literal["svm", "gaussian"], ...], Meta(min_length=1)]


class SubsystemTables(Settings, frozen=True):
    name: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    front_end: FrontEndSettings | None = None
    encoder: EncoderSettings | None = None
    ubm: UbmSettings | None = None
    supervector: SupervectorSettings | None = None
    phi: PhiSettings | None = None
    ivector: IvectorSettings | None = None
    moments: MomentSettings | None = None
    classifiers: ClassifierNames = ("svm",)
    svm: SvmSettings | None = None
    gaussian: GaussianSettings | None = None

    def __post_init__(self) -> None:
        used = self.tables()
        if self.front_end and self.ubm and "moments" in used and self.encoder:
            # The manual of version 0.1.0 showed an encoder in this way.
            log.warning(
                "the subsystem %s has an encoder, so front-end and ubm are unused", self.name
            )
            used |= {"front_end": self.front_end, "ubm": self.ubm}
        for table in self.__struct_fields__:
            if isinstance(getattr(self, table), Settings) and table not in used:
                raise ValueError(
                    f"'{table.replace('_', '-')}' does not apply to the subsystem {self.name}, "
                    f"which is made of {', '.join(used).replace('_', '-')}; remove it"
                )

    def _pooling_tables(self) -> dict[str, Settings]:
        ubm = self.ubm or UbmSettings()
        if ubm.min_frames_per_component is None:
            ubm = replace(ubm, min_frames_per_component=FRAMES_PER_COMPONENT)
        if self.ivector:
            return {"ubm": ubm, "ivector": self.ivector}
        if self.moments or (self.encoder and not self.supervector):
            has_many_frames = not self.encoder or self.encoder.part == "encoder"
            return {"moments": self.moments or MomentSettings(deviation=has_many_frames)}
        tables: dict[str, Settings] = {"ubm": ubm}
        tables["supervector"] = self.supervector or SupervectorSettings()
        return tables | {"phi": self.phi} if self.phi else tables

    def tables(self) -> dict[str, Settings]:
        """The settings that are in use, defaults included, from the frames to the classifiers."""
        tables: dict[str, Settings] = {}
        if self.encoder:
            tables["encoder"] = self.encoder
        else:
            tables["front_end"] = self.front_end or FrontEndSettings()
        tables |= self._pooling_tables()
        classifiers = {"svm": self.svm or SvmSettings(), "gaussian": self.gaussian}
        for name in self.classifiers:
            tables[name] = classifiers[name] or GaussianSettings()
        return tables

    def settings(self) -> SubsystemSettings:
        tables: dict = self.tables()
        pooling: PoolingSettings
        if "ivector" in tables:
            pooling = IvectorPoolingSettings(tables["ubm"], tables["ivector"])
        elif "supervector" in tables:
            pooling = SupervectorPoolingSettings(tables["ubm"], tables["supervector"], self.phi)
        else:
            pooling = tables["moments"]
        frames = self.encoder or tables["front_end"]
        classifiers = tuple(tables[name] for name in dict.fromkeys(self.classifiers))
        return SubsystemSettings(self.name, frames, pooling, classifiers)


class Preset(Settings, frozen=True):
    subsystem: Annotated[tuple[SubsystemTables, ...], Meta(min_length=1)]
    augment: tuple[str, ...] = ()
    # So many pieces of each language also pass through a random channel, for the calibration.
    # The classifiers are trained on those copies only if `augment` has "channel".
    changed_pieces: Annotated[int, Meta(ge=0)] = 40

    def __post_init__(self) -> None:
        if len({one.name for one in self.subsystem}) < len(self.subsystem):
            raise ValueError("two subsystems have the same name")
