"""Train the network on random mixtures of what prepare.py stored, and write its weights.

Usage: python recipes/detector/train.py WORK OUTPUT.npz [UPDATES]
"""

import pickle
import sys
from collections import deque
from pathlib import Path

import numpy as np
import torch
from prepare import NOT_SPEECH, SPEECH, UNSURE, Clip
from scipy.signal import lfilter
from torch import nn

from lrtools.frames.cepstra import mel_filterbank, telephone_band
from lrtools.frames.vad import network

WIDTH, BANDS = 64, 24
NUM_UPDATES = 8000
FRAMES_PER_BATCH = 12_000
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY = 4e-3, 0.95, 0.08
REPLAY_SHARE = 0.15  # Of the examples, those that repeat a sound that was taken for speech
# How often each kind of sound is drawn when one that is not speech is wanted
OTHER_SHARES = {"music": 0.58, "effects": 0.18, "noise": 0.1, "synthetic": 0.14}


def _silence(count: int) -> Clip:
    return np.zeros((count, BANDS), np.float32), np.full(count, NOT_SPEECH, np.int8)


class Mixer:
    """Makes examples from mel energies, which add up when unrelated sounds are mixed."""

    def __init__(self, work: Path, rng: np.random.Generator) -> None:
        self.rng = rng
        self.clips = {
            name: pickle.loads((work / "train" / f"{name}.pickle").read_bytes())
            for name in ("speech", *OTHER_SHARES)
        }
        self.mistakes: deque[np.ndarray] = deque(maxlen=3000)
        self.cosines = np.cos(np.pi * np.outer(np.arange(1, 7), np.linspace(0, 1, BANDS)))

    def _pick(self, kind: str):
        return self.clips[kind][self.rng.integers(len(self.clips[kind]))]

    def _gain(self, low_db: float, high_db: float) -> float:
        return 10 ** (self.rng.uniform(low_db, high_db) / 10)

    def _colour(self, spread_db: float) -> np.ndarray:
        """A smooth random frequency response."""
        terms = self.rng.normal(0, spread_db, len(self.cosines)) / np.arange(1, 7) ** 0.7
        return (10 ** (terms @ self.cosines / 10)).astype(np.float32)

    def _other(self, count: int) -> np.ndarray:
        """Frames of a sound that is not speech, at a random tempo and with unit power."""
        rng = self.rng
        clip = self._pick(rng.choice(list(OTHER_SHARES), p=list(OTHER_SHARES.values())))
        tempo = 2 ** rng.uniform(-0.3, 0.7) if rng.random() < 0.3 else 1
        rows = rng.integers(len(clip)) + (tempo * np.arange(count)).astype(int)
        bands = np.arange(BANDS) + rng.choice([-2, -1, 0, 0, 0, 0, 1])  # Roughly another pitch
        frames = clip.take(rows, axis=0, mode="wrap").take(bands, axis=1, mode="clip")
        frames *= self._colour(4)
        return frames * (count / max(frames.sum(), 1e-9 * count))

    def _utterance(self) -> Clip:
        """At times faster or slower, without its silent ends, or cut down to a word or two."""
        rng = self.rng
        energies, labels = self._pick("speech")
        spoken = np.flatnonzero(labels == SPEECH)
        first, last, form = 0, len(labels), rng.random()
        if form < 0.1:
            first = rng.choice(spoken[:-20])
            last = min(first + rng.integers(40, 120), last)
        elif form < 0.5:
            first, last = spoken[0], spoken[-1]
        tempo = 2 ** rng.uniform(-0.5, 0.45) if rng.random() < 0.4 else 1
        rows = np.linspace(first, last - 1, round((last - first) / tempo)).round().astype(int)
        return energies[rows] * self._gain(-4, 4), labels[rows]

    def _speech(self, count: int, start: int) -> Clip:
        """Utterances one after the other, from frame `start` on, which may be negative."""
        energies, labels = _silence(count)
        while start < count:
            clip, clip_labels = self._utterance()
            skipped, first = max(0, -start), max(0, start)
            part = clip[skipped:][: count - first]
            energies[first : first + len(part)] = part
            labels[first : first + len(part)] = clip_labels[skipped:][: len(part)]
            start += len(clip) + round(self.rng.exponential(70))
        return energies, labels

    def _scene(self, count: int) -> Clip:
        rng = self.rng
        scene, cut = rng.random(), rng.integers(1, count)
        if scene < 0.36:  # No speech
            energies, labels = _silence(count)
            energies += self._other(count)
            if rng.random() < 0.4:
                energies += self._other(count) * self._gain(-12, 3)
            if rng.random() < 0.15:
                energies[slice(cut) if rng.random() < 0.5 else slice(cut, None)] = 0
        elif scene < 0.85:  # Speech, alone or over something else
            energies, labels = self._speech(count, rng.integers(-300, 50))
            if rng.random() < 0.1:
                more_energies, more_labels = self._speech(count, rng.integers(-300, 50))
                energies += more_energies * self._gain(-15, -3)
                labels[(labels != SPEECH) & (more_labels != NOT_SPEECH)] = UNSURE
            if rng.random() < 0.5:
                energies += self._other(count) * self._gain(-22, -3)
        else:  # Something else before the speech, or after it
            is_before = scene < 0.95
            start = cut - rng.integers(80) if is_before else -rng.integers(300)
            energies, labels = self._speech(count, start)
            part = slice(cut) if is_before else slice(cut, None)
            energies[part] = self._other(count)[part] * self._gain(-12, 10)
            labels[part] = NOT_SPEECH
        return energies, labels

    def _recorded(self, energies: np.ndarray) -> np.ndarray:
        """As a recording might change any scene."""
        rng, energies = self.rng, energies.copy()
        if rng.random() < 0.12:  # A hall
            pole = rng.uniform(0.8, 0.95)
            tail = lfilter([1 - pole], [1, -pole], energies, axis=0).astype(np.float32)
            energies += tail * rng.standard_gamma(3, tail.shape, np.float32) * self._gain(-15, 0)
        if rng.random() < 0.4:
            hiss = rng.standard_gamma(3, energies.shape, np.float32) / (3 * BANDS)
            energies += hiss * self._colour(6) * self._gain(-55, -8)
        if rng.random() < 0.15:  # Automatic gain control
            power = lfilter([0.2], [1, -0.8], energies.sum(axis=1))
            energies /= (power[:, None] + 1e-3) ** rng.uniform(0.2, 0.7)
        energies *= self._colour(3.5)
        if rng.random() < 0.08:  # A low sample rate
            energies[:, rng.integers(17, BANDS) :] = 0
        return energies

    def _replayed(self, count: int) -> Clip:
        """Most music is easy, so the sounds that were not are shown again."""
        energies = self.mistakes[self.rng.integers(len(self.mistakes))]
        rows = self.rng.integers(max(1, len(energies) - count)) + np.arange(count)
        return energies.take(rows, axis=0, mode="wrap"), _silence(count)[1]

    def scenes(self) -> list[Clip]:
        """One batch, of one length."""
        rng = self.rng
        count = network.STEP * rng.choice([30, 75, 125, 150, 200], p=[0.1, 0.2, 0.3, 0.2, 0.2])
        replay_share = REPLAY_SHARE * len(self.mistakes) / self.mistakes.maxlen
        return [
            self._replayed(count) if rng.random() < replay_share else self._scene(count)
            for _ in range(FRAMES_PER_BATCH // max(count, 300))
        ]

    def tensors(self, scenes: list[Clip]) -> tuple[torch.Tensor, torch.Tensor]:
        """The network's input and the label for each step."""
        features = [network.step_features(self._recorded(energies)) for energies, _ in scenes]
        labels = [labels[network.STEP // 2 :: network.STEP] for _, labels in scenes]
        return torch.from_numpy(np.stack(features)), torch.from_numpy(np.stack(labels))

    def note_mistakes(self, scenes: list[Clip], log_odds: torch.Tensor) -> None:
        for (energies, labels), highest in zip(scenes, log_odds.amax(dim=1).tolist(), strict=True):
            if highest > 0 and len(labels) >= 300 and (labels == NOT_SPEECH).all():
                self.mistakes.append(energies)


class Network(nn.Module):
    """`network.log_odds`, with a fixed whitening of the input that speeds up training."""

    def __init__(self, rows: torch.Tensor) -> None:
        super().__init__()
        variances, axes = torch.linalg.eigh(rows.T @ rows / len(rows))
        self.whitening = axes / (variances + variances.median()).sqrt()
        inputs = [rows.shape[1]] + [WIDTH] * (len(network.TAPS) - 1)
        self.layers = nn.ModuleList(nn.Linear(3 * size, WIDTH) for size in inputs)
        self.output = nn.Linear(WIDTH, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = features @ self.whitening
        for number, (layer, taps) in enumerate(zip(self.layers, network.TAPS, strict=True)):
            shifted = [
                nn.functional.pad(hidden, (0, 0, -tap, tap)) if tap else hidden for tap in taps
            ]
            outputs = layer(torch.cat(shifted, dim=2)).relu()
            hidden = hidden + outputs if number else outputs
        return self.output(hidden)[..., 0]

    def arrays(self) -> dict[str, np.ndarray]:
        tensors = {"output_weight": self.output.weight[0], "output_bias": self.output.bias}
        for number, layer in enumerate(self.layers):
            tensors |= {f"weight{number}": layer.weight.T, f"bias{number}": layer.bias}
        tensors["weight0"] = torch.block_diag(*[self.whitening] * 3) @ tensors["weight0"]
        return {name: np.ascontiguousarray(t.detach().half()) for name, t in tensors.items()}


class Muon(torch.optim.Optimizer):
    """Momentum whose steps are made orthogonal. PyTorch's version is slow on a CPU."""

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            direction = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
            squares, axes = torch.linalg.eigh(direction @ direction.T)
            scales = (squares.clamp(min=0) + 1e-5 * squares.max()).rsqrt()
            orthogonal = (axes * scales) @ axes.T @ direction
            size = 0.2 * matrix.shape[1] ** 0.5  # That of a typical step of Adam
            matrix -= group["lr"] * (size * orthogonal + WEIGHT_DECAY * matrix)


def main(work: Path, output: Path, num_updates: int) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    mixer = Mixer(work, np.random.default_rng(0))
    model = Network(torch.cat([mixer.tensors(mixer.scenes())[0].flatten(0, 1) for _ in range(20)]))
    matrices = [layer.weight for layer in model.layers]
    others = [*(layer.bias for layer in model.layers), *model.output.parameters()]
    optimisers = [
        Muon(matrices, {"lr": LEARNING_RATE}),
        torch.optim.AdamW(others, LEARNING_RATE, weight_decay=0),
    ]
    losses = []
    for update in range(1, num_updates + 1):
        scenes = mixer.scenes()
        features, labels = mixer.tensors(scenes)
        log_odds = model(features)
        mixer.note_mistakes(scenes, log_odds)
        sure = labels != UNSURE
        targets = (labels[sure] == SPEECH).float()
        loss = nn.functional.binary_cross_entropy_with_logits(log_odds[sure], targets)
        model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(
                update / 100, 1 - update / num_updates
            )
            optimiser.step()
        losses.append(loss.item())
        if update % 250 == 0:
            print(f"update {update}: loss {np.mean(losses[-250:]):.4f}", flush=True)

    filterbanks = {
        f"filterbank{r}": mel_filterbank(telephone_band(r)) for r in network.STORED_RATES
    }
    np.savez(output, **model.arrays(), **filterbanks)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else NUM_UPDATES)
