"""Settings of a pretrained encoder."""

from typing import Annotated

from msgspec import Meta

from lrtools.settings import Settings


class EncoderSettings(Settings, frozen=True):
    encoder: str = "openai/whisper-base"
    revision: str | None = None
    layers: Annotated[str, Meta(pattern=r"^[1-9]\d*(,[1-9]\d*)*$")] | None = None
    sample_rate: Annotated[int, Meta(ge=4000, le=16000)] = 16000
