"""Settings of a subsystem: its frames, its pooling and its classifiers, each with a tag."""

from lrtools.settings import Settings
from lrtools.settings.classifier import ClassifierSettings
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.front_end import FrontEndSettings
from lrtools.settings.phi import PhiSettings
from lrtools.settings.pooling import IvectorSettings, MomentSettings, SupervectorSettings
from lrtools.settings.ubm import UbmSettings


class SupervectorPoolingSettings(Settings, frozen=True, tag="supervector", tag_field="kind"):
    ubm: UbmSettings
    supervector: SupervectorSettings
    phi: PhiSettings | None = None


class IvectorPoolingSettings(Settings, frozen=True, tag="ivector", tag_field="kind"):
    ubm: UbmSettings
    ivector: IvectorSettings


FramesSettings = FrontEndSettings | EncoderSettings
PoolingSettings = SupervectorPoolingSettings | IvectorPoolingSettings | MomentSettings


class SubsystemSettings(Settings, frozen=True):
    name: str
    frames: FramesSettings
    pooling: PoolingSettings
    classifiers: tuple[ClassifierSettings, ...]
