"""Every setting with its default and range, shared by commands, presets and model files.

Fields are named as the options are. This module loads no NumPy, so that `--help` is quick.
"""

import os
import re
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from lrtools.errors import LrtoolsError

Value = TypeVar("Value")

FRAMES_PER_SECOND = 100
SWITCH_COST = 1.5  # Nats for a change of language within a recording

Positive = Annotated[float, Meta(gt=0, le=1e12)]
Seed = Annotated[int, Meta(ge=0, le=2**31 - 2)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A group of settings that is checked when it is converted from options or a file."""


def _plain(value: Any) -> Any:
    """Paths and NumPy's numbers, as the types that settings are made of."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is of the wrong type")


def checked(arguments: object, kind: type[Value]) -> Value:
    """A Python caller's arguments as `kind`, held to the same ranges as the commands' options."""
    try:
        return msgspec.convert(msgspec.to_builtins(arguments, enc_hook=_plain), kind)
    except (msgspec.ValidationError, TypeError) as error:
        message = re.sub(r"(.*) - at `\$\.(.*)`", r"\2: \1", str(error))
        raise LrtoolsError(f"bad argument: {message.replace('`', '')}") from error
