"""Running the network in PyTorch, in float32, on batches of windows padded to one length."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lrtools.errors import LrtoolsError
from lrtools.frames.whisper.architecture import Architecture, Weights
from lrtools.frames.whisper.network import Outputs, forward


class _Batch:
    """The network's `Operations` on windows x rows x units. Padding changes no real frame."""

    def __init__(self, weights: dict[str, Tensor], is_real: Tensor) -> None:
        self._weights = weights
        self.is_real = is_real  # Windows x frames, at the frame rate that the network has reached

    def _pair(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias")

    def constant(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.is_real.device)

    def weight(self, name: str) -> Tensor:
        return self._weights[f"{name}.weight"].expand(len(self.is_real), -1, -1)

    def convolve(self, frames: Tensor, name: str, stride: int) -> Tensor:
        by_unit = (frames * self.is_real[..., None]).mT
        self.is_real = self.is_real[:, ::stride]
        return functional.conv1d(by_unit, *self._pair(name), stride=stride, padding=1).mT

    def add_positions(self, frames: Tensor, name: str) -> Tensor:
        return frames + self.weight(name)[:, : frames.shape[1]]

    def linear(self, rows: Tensor, name: str, transposed: bool = False) -> Tensor:
        matrix, bias = self._pair(name)
        return functional.linear(rows, matrix.T if transposed else matrix, bias)

    def layer_norm(self, rows: Tensor, name: str | None = None) -> Tensor:
        gain, bias = self._pair(name) if name else (None, None)
        return functional.layer_norm(rows, rows.shape[-1:], gain, bias)

    def gelu(self, rows: Tensor) -> Tensor:
        return functional.gelu(rows)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, num_heads: int) -> Tensor:
        queries, keys, values = (
            rows.unflatten(2, (num_heads, -1)).transpose(1, 2) for rows in (queries, keys, values)
        )
        mask = self.is_real[:, None, None]
        attended = functional.scaled_dot_product_attention(queries, keys, values, mask)
        return attended.transpose(1, 2).flatten(2)

    def pool(self, queries: Tensor, frames: Tensor) -> Tensor:
        logits = (queries @ frames.mT).masked_fill(~self.is_real[:, None], -torch.inf)
        return logits.softmax(dim=-1) @ frames

    def sum_rows(self, rows: Tensor) -> Tensor:
        return rows.sum(dim=1, keepdim=True)

    def side_by_side(self, parts: list[Tensor]) -> Tensor:
        return torch.cat(parts, dim=-1)


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise LrtoolsError(
            f"PyTorch cannot use the device '{device}' ({str(error).splitlines()[0][:150]}); "
            "install a build of PyTorch for it, or give --device cpu"
        ) from error


class TorchRunner:
    frames_per_batch = 24000

    def __init__(
        self, architecture: Architecture, weights: Weights, depth: int, decode: bool, device: str
    ) -> None:
        self.architecture = architecture
        self._depth, self._decode, self._device = depth, decode, device
        self._weights = {
            name: torch.tensor(weights[name], device=device)
            for name in weights
            if decode or name.startswith("encoder.")
        }

    @torch.inference_mode()
    def run(self, spectrograms: Sequence[np.ndarray], names: Sequence[str]) -> list[Outputs]:
        tensors = [torch.from_numpy(spectrogram) for spectrogram in spectrograms]
        padded = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True)
        is_real = torch.arange(padded.shape[1]) < torch.tensor(list(map(len, tensors)))[:, None]
        batch = _Batch(self._weights, is_real.to(self._device))
        outputs = forward(
            batch, self.architecture, padded.to(self._device), self._depth, self._decode
        )
        values = {name: outputs[name].cpu().numpy() for name in names}
        # The decoder's outputs have one row, which the cut to the real frames leaves whole.
        return [
            {name: values[name][index, :num_frames] for name in names}
            for index, num_frames in enumerate(batch.is_real.sum(dim=1).tolist())
        ]
