"""Settings of the ways from frames to one vector."""

from typing import Annotated, Literal

from msgspec import Meta

from lrtools.settings import Positive, Seed, Settings


class SupervectorSettings(Settings, frozen=True):
    kernel: Literal["kl", "gumi"] = "kl"
    relevance: Positive = 16.0
    reference_frames: Positive | None = None
    variance_weight: Annotated[float, Meta(ge=0, le=1e3)] = 0.0

    @property
    def needs_second_order(self) -> bool:
        return self.kernel != "kl" or self.variance_weight > 0


class IvectorSettings(Settings, frozen=True):
    dimension: Annotated[int, Meta(ge=1, le=1000)] = 200
    num_iters: Annotated[int, Meta(ge=0)] = 5
    seed: Seed = 0


class MomentSettings(Settings, frozen=True, tag="moments", tag_field="kind"):
    deviation: bool = True  # Whether the standard deviation follows the mean
