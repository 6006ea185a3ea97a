"""Settings of the universal background model."""

from typing import Annotated

from msgspec import Meta

from lrtools.settings import Seed, Settings


class UbmSettings(Settings, frozen=True):
    num_components: Annotated[int, Meta(ge=1, le=8192)] = 256
    num_iters: Annotated[int, Meta(ge=0)] = 4
    init_frames: Annotated[int, Meta(ge=100)] = 400_000
    variance_floor: Annotated[float, Meta(gt=0, lt=1)] = 0.001
    seed: Seed = 0
