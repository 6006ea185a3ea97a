"""Whisper's encoder on windows of any length up to 30 s, with no padding to that length."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch.nn import functional

RATE = 16000
_FFT_SIZE, _HOP = 400, 160
_POSITIONS_A_BATCH = {"cpu": 800, "other": 24000}


def _slaney_filters(num_bands: int) -> np.ndarray:
    """Bands x FFT bins: triangles of equal area, on a scale that is linear below 1 kHz."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / log_step, num_bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
    hertz = np.fft.rfftfreq(_FFT_SIZE, 1 / RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(num_bands)]
    return np.array(triangles) * (2 / (edges[2:] - edges[:-2]))[:, None]


class WhisperEncoder:
    """`weights` are named as in Hugging Face's checkpoints, less the prefix `model.encoder.`."""

    def __init__(
        self,
        weights: Mapping[str, torch.Tensor],
        num_heads: int,
        layers: Sequence[int],
        device: str,
    ) -> None:
        self.device, self.num_heads, self.layers = torch.device(device), num_heads, layers
        self.weights = {name: w.to(self.device, torch.float32) for name, w in weights.items()}
        filters = _slaney_filters(weights["conv1.weight"].shape[1])
        self._filters = torch.tensor(filters, dtype=torch.float32, device=self.device)
        self._window = torch.hann_window(_FFT_SIZE, device=self.device)
        positions, self.width = weights["embed_positions.weight"].shape
        self.max_samples = 2 * _HOP * positions
        torch.set_num_threads(1)  # Batches run side by side instead.

    def _pair(self, name: str) -> tuple[torch.Tensor, torch.Tensor | None]:
        return self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")

    def log_mel(self, samples: np.ndarray) -> torch.Tensor:
        """Frames x bands."""
        signal = torch.from_numpy(samples).to(self.device)
        spectrum = torch.stft(signal, _FFT_SIZE, _HOP, window=self._window, return_complex=True)
        logs = (self._filters @ spectrum[:, :-1].abs() ** 2).clamp(min=1e-10).log10()
        return (torch.maximum(logs, logs.max() - 8).T + 4) / 4

    def _block(self, x: torch.Tensor, prefix: str, mask: torch.Tensor | None) -> torch.Tensor:
        def linear(values: torch.Tensor, name: str) -> torch.Tensor:
            return functional.linear(values, *self._pair(prefix + name))

        def normalised(values: torch.Tensor, name: str) -> torch.Tensor:
            return functional.layer_norm(values, (self.width,), *self._pair(prefix + name))

        inner = normalised(x, "self_attn_layer_norm")
        query, key, value = (
            linear(inner, f"self_attn.{name}_proj")
            .unflatten(2, (self.num_heads, -1))
            .transpose(1, 2)
            for name in "qkv"
        )
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
        x = x + linear(attended.transpose(1, 2).flatten(2), "self_attn.out_proj")
        return x + linear(functional.gelu(linear(normalised(x, "final_layer_norm"), "fc1")), "fc2")

    @torch.inference_mode()
    def moments(self, windows: Sequence[np.ndarray]) -> np.ndarray:
        """Windows x [count, Σh, Σh²] x the chosen layers' units. Padding changes nothing."""
        mels = [self.log_mel(window) for window in windows]
        x = torch.nn.utils.rnn.pad_sequence(mels, batch_first=True).transpose(1, 2)
        lengths = torch.tensor([len(mel) for mel in mels], device=self.device)
        real = torch.arange(x.shape[2], device=self.device) < lengths[:, None]
        x = functional.gelu(functional.conv1d(x, *self._pair("conv1"), padding=1)) * real[:, None]
        x = functional.gelu(functional.conv1d(x, *self._pair("conv2"), stride=2, padding=1))
        x = x.transpose(1, 2) + self.weights["embed_positions.weight"][: x.shape[2]]
        real = real[:, ::2]
        sums = []
        for layer in range(1, max(self.layers) + 1):
            x = self._block(x, f"layers.{layer - 1}.", real[:, None, None] if mels[1:] else None)
            if layer in self.layers:
                # A few units reach huge values at a few positions, and would swamp the mean.
                units = functional.layer_norm(x, (self.width,)) * real[..., None]
                count = real.sum(dim=1, keepdim=True).expand(-1, self.width)
                first, second = units.sum(dim=1), (units * units).sum(dim=1)
                sums.append(torch.stack([count, first, second], dim=1))
        return torch.cat(sums, dim=2).cpu().numpy().astype(np.float64)

    def batches(self, lengths: Sequence[int]) -> list[list[int]]:
        """The windows' numbers, in batches of like length."""
        limit = 2 * _HOP * _POSITIONS_A_BATCH.get(self.device.type, _POSITIONS_A_BATCH["other"])
        batches: list[list[int]] = []
        for index in sorted(range(len(lengths)), key=lengths.__getitem__):
            if not batches or (len(batches[-1]) + 1) * lengths[index] > limit:
                batches.append([])
            batches[-1].append(index)
        return batches
