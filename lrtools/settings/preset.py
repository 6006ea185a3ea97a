"""Settings of whole systems."""

from typing import Annotated, Literal

from msgspec import Meta

from lrtools.settings import Settings
from lrtools.settings.classifier import GaussianSettings, SvmSettings
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.front_end import FrontEndSettings
from lrtools.settings.phi import PhiSettings
from lrtools.settings.pooling import IvectorSettings, SupervectorSettings
from lrtools.settings.ubm import UbmSettings


class SubsystemSettings(Settings, frozen=True):
    """One kind of vector (`encoder`, else `ivector`, else `supervector`) and its classifiers."""

    name: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    front_end: FrontEndSettings = FrontEndSettings()
    ubm: UbmSettings = UbmSettings()
    supervector: SupervectorSettings = SupervectorSettings()
    phi: PhiSettings | None = None
    ivector: IvectorSettings | None = None
    encoder: EncoderSettings | None = None
    classifiers: Annotated[tuple[Literal["svm", "gaussian"], ...], Meta(min_length=1)] = ("svm",)
    svm: SvmSettings = SvmSettings()
    gaussian: GaussianSettings = GaussianSettings()

    def __post_init__(self) -> None:
        if sum(part is not None for part in (self.phi, self.ivector, self.encoder)) > 1:
            raise ValueError("phi, ivector and encoder exclude one another")


class Preset(Settings, frozen=True):
    subsystem: Annotated[tuple[SubsystemSettings, ...], Meta(min_length=1)]
    augment: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len({one.name for one in self.subsystem}) < len(self.subsystem):
            raise ValueError("two subsystems have the same name")
