"""The network, written over a few operations that each runtime supplies.

It takes windows of any length up to 30 s, with no padding to that length.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from lrtools.frames.whisper.architecture import LANGUAGE_TOKENS, START, Architecture

Tensor = Any  # The runtime's own, with + and *. Its last two axes are rows and units.
Outputs = dict[str, np.ndarray]  # Of one window, by name; each is rows x units.

DECODER_STATES = "decoder"
LANGUAGE_LOGITS = "logits"


def layer_output(layer: int) -> str:
    """The name of an encoder layer's frames. Layers count from 1."""
    return f"layer{layer}"


class Runner(Protocol):
    """The network, ready to run. It is safe to use from several threads."""

    architecture: Architecture
    frames_per_batch: int  # Of the spectrogram. A longer window is a batch of its own.

    def run(self, spectrograms: Sequence[np.ndarray], names: Sequence[str]) -> list[Outputs]: ...


class Operations(Protocol):
    """`name` is that of a module in the checkpoint, which has a weight and perhaps a bias."""

    def constant(self, values: np.ndarray) -> Tensor: ...

    def weight(self, name: str) -> Tensor: ...

    def convolve(self, frames: Tensor, name: str, stride: int) -> Tensor: ...

    def add_positions(self, frames: Tensor, name: str) -> Tensor: ...

    def linear(self, rows: Tensor, name: str, transposed: bool = False) -> Tensor: ...

    def layer_norm(self, rows: Tensor, name: str | None = None) -> Tensor:
        """Without a name, no gain and no bias follow the normalisation."""

    def gelu(self, rows: Tensor) -> Tensor: ...

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, num_heads: int) -> Tensor: ...

    def pool(self, queries: Tensor, frames: Tensor) -> Tensor:
        """For each query, the mean of the frames, weighted by softmax(query · frame)."""

    def sum_rows(self, rows: Tensor) -> Tensor: ...

    def side_by_side(self, parts: list[Tensor]) -> Tensor: ...


def _feed_forward(ops: Operations, rows: Tensor, layer: str) -> Tensor:
    rows = ops.layer_norm(rows, f"{layer}.final_layer_norm")
    return ops.linear(ops.gelu(ops.linear(rows, f"{layer}.fc1")), f"{layer}.fc2")


def _self_attention(ops: Operations, frames: Tensor, name: str, num_heads: int) -> Tensor:
    frames = ops.layer_norm(frames, f"{name}_layer_norm")
    queries, keys, values = (ops.linear(frames, f"{name}.{role}_proj") for role in "qkv")
    return ops.linear(ops.attend(queries, keys, values, num_heads), f"{name}.out_proj")


def _attention_to_itself(ops: Operations, token: Tensor, name: str) -> Tensor:
    """A token that stands alone gets all the attention, so queries and keys drop out."""
    token = ops.layer_norm(token, f"{name}_layer_norm")
    return ops.linear(ops.linear(token, f"{name}.v_proj"), f"{name}.out_proj")


def _cross_attention(
    ops: Operations, token: Tensor, frames: Tensor, name: str, of_head: Tensor, scale: Tensor
) -> Tensor:
    """One token's attention to the frames, without a key or a value for each frame.

    The keys' projection is applied to the query instead, and the values' to the pooled frames.
    `of_head` is heads x units, with ones at each head's own units.
    """
    token = ops.layer_norm(token, f"{name}_layer_norm")
    queries = ops.linear(token, f"{name}.q_proj") * scale * of_head
    pooled = ops.pool(ops.linear(queries, f"{name}.k_proj", transposed=True), frames)
    values = ops.linear(pooled, f"{name}.v_proj") * of_head
    return ops.linear(ops.sum_rows(values), f"{name}.out_proj")


def _first_step(ops: Operations, architecture: Architecture, frames: Tensor) -> dict[str, Tensor]:
    """The decoder's step on the start token, which is where Whisper detects the language."""
    head_width = architecture.width // architecture.decoder_heads
    of_head = ops.constant(np.eye(architecture.decoder_heads).repeat(head_width, axis=1))
    scale = ops.constant(np.array(head_width**-0.5))
    token, states = ops.weight(START), []
    for index in range(architecture.decoder_layers):
        layer = f"decoder.layers.{index}"
        token = token + _attention_to_itself(ops, token, f"{layer}.self_attn")
        token = token + _cross_attention(
            ops, token, frames, f"{layer}.encoder_attn", of_head, scale
        )
        token = token + _feed_forward(ops, token, layer)
        states.append(ops.layer_norm(token))
    logits = ops.linear(ops.layer_norm(token, "decoder.layer_norm"), LANGUAGE_TOKENS)
    return {DECODER_STATES: ops.side_by_side(states), LANGUAGE_LOGITS: logits}


def forward(
    ops: Operations, architecture: Architecture, spectrogram: Tensor, depth: int, decode: bool
) -> dict[str, Tensor]:
    """The frames of the first `depth` layers, and the decoder's outputs if `decode`.

    A few units reach huge values at a few frames, and would swamp any mean, so the outputs of
    layers are normalised.
    """
    frames = ops.gelu(ops.convolve(spectrogram, "encoder.conv1", stride=1))
    frames = ops.gelu(ops.convolve(frames, "encoder.conv2", stride=2))
    frames = ops.add_positions(frames, "encoder.embed_positions")
    outputs = {}
    for index in range(depth):
        layer = f"encoder.layers.{index}"
        frames = frames + _self_attention(
            ops, frames, f"{layer}.self_attn", architecture.encoder_heads
        )
        frames = frames + _feed_forward(ops, frames, layer)
        outputs[layer_output(index + 1)] = ops.layer_norm(frames)
    if decode:
        outputs |= _first_step(ops, architecture, ops.layer_norm(frames, "encoder.layer_norm"))
    return outputs
