"""The sizes of a Whisper model, and the weights that the network reads."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

Weights = Mapping[str, np.ndarray]  # Named as in Hugging Face's checkpoints, without `model.`
Shapes = dict[str, tuple[int, ...]]

# Of the decoder's two large tables, only a few rows are read. They go by these names.
START = "decoder.start"  # One row: the start token at position 0
LANGUAGE_TOKENS = "decoder.language_tokens"  # A row per language


class Architecture(Struct, frozen=True):
    num_bands: int
    width: int
    max_frames: int  # Of the encoder's output
    encoder_layers: int
    encoder_heads: int
    encoder_inner_width: int
    decoder_layers: int  # 0 if there is no decoder that tells languages apart
    decoder_heads: int
    decoder_inner_width: int
    languages: tuple[str, ...]  # Whisper's own codes, in the order of its detection

    def encoder_shapes(self) -> Shapes:
        width = self.width
        shapes = {
            **_with_bias("encoder.conv1", width, self.num_bands, 3),
            **_with_bias("encoder.conv2", width, width, 3),
            "encoder.embed_positions.weight": (self.max_frames, width),
            **_with_bias("encoder.layer_norm", width),
        }
        for layer in range(self.encoder_layers):
            shapes |= self._attention(f"encoder.layers.{layer}.self_attn")
            shapes |= self._feed_forward(f"encoder.layers.{layer}", self.encoder_inner_width)
        return shapes

    def decoder_shapes(self) -> Shapes:
        """Without the tables of tokens and positions."""
        shapes = _with_bias("decoder.layer_norm", self.width) if self.decoder_layers else {}
        for layer in range(self.decoder_layers):
            shapes |= self._attention(f"decoder.layers.{layer}.self_attn")
            shapes |= self._attention(f"decoder.layers.{layer}.encoder_attn")
            shapes |= self._feed_forward(f"decoder.layers.{layer}", self.decoder_inner_width)
        return shapes

    def _attention(self, name: str) -> Shapes:
        return {
            **_with_bias(f"{name}_layer_norm", self.width),
            **_with_bias(f"{name}.q_proj", self.width, self.width),
            f"{name}.k_proj.weight": (self.width, self.width),
            **_with_bias(f"{name}.v_proj", self.width, self.width),
            **_with_bias(f"{name}.out_proj", self.width, self.width),
        }

    def _feed_forward(self, name: str, inner_width: int) -> Shapes:
        return {
            **_with_bias(f"{name}.final_layer_norm", self.width),
            **_with_bias(f"{name}.fc1", inner_width, self.width),
            **_with_bias(f"{name}.fc2", self.width, inner_width),
        }


def _with_bias(name: str, *shape: int) -> Shapes:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
