"""The Python interface, which `lrtools` exports."""

from lrtools.answers.decision import Identification, Segment
from lrtools.api.model import Model, load_model
from lrtools.api.stream import Stream
from lrtools.api.training import adapt, train

__all__ = ["Identification", "Model", "Segment", "Stream", "adapt", "load_model", "train"]
