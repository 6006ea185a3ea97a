"""Settings of the universal background model."""

from typing import Annotated

from msgspec import Meta

from lrtools.settings import Seed, Settings


class UbmSettings(Settings, frozen=True):
    num_components: Annotated[int, Meta(ge=1, le=8192)] = 256
    num_iters: Annotated[int, Meta(ge=0)] = 4
    init_frames: Annotated[int, Meta(ge=100)] = 400_000
    variance_floor: Annotated[float, Meta(gt=0, lt=1)] = 0.001
    min_frames_per_component: Annotated[int, Meta(ge=0)] | None = None
    whiten: Annotated[int, Meta(ge=1, le=4096)] | None = None
    seed: Seed = 0

    def components_for(self, num_frames: float) -> int:
        """`num_components`, or the largest power of two that the frames can support if less."""
        if not self.min_frames_per_component:
            return self.num_components
        supported = max(1, int(num_frames / self.min_frames_per_component))
        if supported >= self.num_components:
            return self.num_components
        return 2 ** (supported.bit_length() - 1)
