"""Every setting with its default and range, shared by commands, presets and model files.

Fields are named as the options are. This module loads no NumPy, so that `--help` is quick.
"""

from typing import Annotated

from msgspec import Meta, Struct

FRAMES_PER_SECOND = 100
MAX_HOURS = 30.0  # Of audio that `train` samples from a corpus
SWITCH_COST = 1.5  # Nats for a change of language within a recording

Positive = Annotated[float, Meta(gt=0, le=1e12)]
Seed = Annotated[int, Meta(ge=0, le=2**31 - 2)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A group of settings that is checked when it is converted from options or a file."""
