"""Spoken language recognition: `train` a model or `load_model`, then `Model.identify`."""

from typing import TYPE_CHECKING, Any

from lrtools.errors import LrtoolsError

if TYPE_CHECKING:
    from lrtools.api import Identification, Model, Segment, Stream, adapt, load_model, train

__version__ = "0.2.0"
__all__ = [
    "Identification",
    "LrtoolsError",
    "Model",
    "Segment",
    "Stream",
    "adapt",
    "load_model",
    "train",
]


def __getattr__(name: str) -> Any:
    """Every command imports this package, and most need none of the interface."""
    if name not in __all__:
        raise AttributeError(f"module 'lrtools' has no attribute '{name}'")
    from importlib import import_module

    return getattr(import_module("lrtools.api"), name)
