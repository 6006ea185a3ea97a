"""Settings of a pretrained encoder."""

from typing import Annotated, Literal

from msgspec import Meta

from lrtools.settings import Settings


class EncoderSettings(Settings, frozen=True, tag="encoder", tag_field="kind"):
    """One output of a Whisper model.

    `part` is "encoder" for the frames of `layers`, side by side; "decoder" for the states of the
    decoder's first step; or "detection" for Whisper's own log-probabilities of its languages. The
    last two give one row per window of up to 30 s. Audio at a higher rate than `sample_rate` is
    first limited to that rate. A layer is a number from 1, or a percentage of the encoder's depth.
    """

    encoder: str = "openai/whisper-base"  # A name on Hugging Face, or a folder
    revision: str | None = None
    layers: Annotated[str, Meta(pattern=r"^[1-9]\d*%?(,[1-9]\d*%?)*$")] | None = None
    sample_rate: Annotated[int, Meta(ge=4000, le=16000)] = 16000
    digest: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}$")] | None = None  # Of the weights
    part: Literal["encoder", "decoder", "detection"] = "encoder"

    def layers_for(self, depth: int) -> list[int]:
        def number(layer: str) -> int:
            if layer.endswith("%"):
                return max(1, round(depth * int(layer[:-1]) / 100))
            return int(layer)

        return sorted(set(map(number, self.layers.split(",")))) if self.layers else []

    @property
    def layer_numbers(self) -> list[int]:
        """Of settings that are pinned to an encoder, and so have no percentages."""
        return sorted(map(int, self.layers.split(","))) if self.layers else []
