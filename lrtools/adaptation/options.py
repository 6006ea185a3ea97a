"""What the caller of `adapt` may choose."""

from lrtools.settings import Seed, Settings


class AdaptationOptions(Settings, frozen=True, rename=None):
    encoder: str | None = None  # A folder with the weights of the model's encoder
    device: str = "cpu"
    seed: Seed = 0
    skip_bad: bool = False
    allow_commands: bool = False
