"""What the caller of `train` may choose."""

from typing import Annotated

from msgspec import Meta

from lrtools.settings import Positive, Seed, Settings
from lrtools.settings.front_end import Detector


class TrainingOptions(Settings, frozen=True, rename=None):
    preset: str = "default"
    out_of_set: str | None = None
    work_dir: str | None = None
    max_hours: Positive | None = None
    encoder: str | None = None
    device: str = "cpu"
    detector: Detector = "trained"
    cmd: str | None = None
    nj: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    seed: Seed = 0
    skip_bad: bool = False
    allow_commands: bool = False
