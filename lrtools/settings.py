"""Every setting with its default and range, shared by commands, presets and model files.

Fields are named as the options are. This module loads no NumPy, so that `--help` is quick.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

FRAMES_PER_SECOND = 100

Positive = Annotated[float, Meta(gt=0, le=1e12)]
Seed = Annotated[int, Meta(ge=0, le=2**31 - 2)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A group of settings that is checked when it is converted from options or a file."""


class FrontEndSettings(Settings, frozen=True):
    sdc: str = "7-1-3-7"
    vad: bool = True
    cmvn: bool = True
    rasta: bool = True
    sample_rate: Annotated[int, Meta(ge=4000, le=96000)] = 8000
    frame_length: Annotated[float, Meta(ge=10, le=100)] = 20.0
    num_mel_bins: Annotated[int, Meta(ge=8, le=128)] = 24
    low_freq: Annotated[float, Meta(ge=0)] = 100.0
    high_freq: float = -200.0

    def __post_init__(self) -> None:
        parts = self.sdc.split("-")
        if len(parts) != 4 or not all(part.isdecimal() and int(part) <= 64 for part in parts):
            raise ValueError(f"sdc is '{self.sdc}'; give N-d-P-k, each at most 64, as in 7-1-3-7")
        num_cepstra, spread, step, _ = self.sdc_shape
        if min(num_cepstra, spread, step) < 1 or num_cepstra > self.num_mel_bins:
            raise ValueError("sdc needs N, d and P of at least 1, and N at most num-mel-bins")
        if not self.low_freq < self.top_freq <= self.sample_rate / 2:
            raise ValueError("high-freq must lie between low-freq and half the sample rate")

    @property
    def sdc_shape(self) -> tuple[int, ...]:
        """N, d, P and k."""
        return tuple(int(part) for part in self.sdc.split("-"))

    @property
    def top_freq(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_rate / 2 + self.high_freq


class UbmSettings(Settings, frozen=True):
    num_components: Annotated[int, Meta(ge=1, le=8192)] = 256
    num_iters: Annotated[int, Meta(ge=0)] = 4
    init_frames: Annotated[int, Meta(ge=100)] = 400_000
    variance_floor: Annotated[float, Meta(gt=0, lt=1)] = 0.01
    seed: Seed = 0


class PhiSettings(Settings, frozen=True):
    num_iters: Annotated[int, Meta(ge=0)] = 20
    min_relevance: Positive = 0.25
    max_relevance: Positive = 128.0

    def __post_init__(self) -> None:
        if self.min_relevance > self.max_relevance:
            raise ValueError("min-relevance is above max-relevance")


class SupervectorSettings(Settings, frozen=True):
    kernel: Literal["kl", "gumi"] = "kl"
    relevance: Positive = 16.0
    reference_frames: Positive | None = None
    variance_weight: Annotated[float, Meta(ge=0, le=1e3)] = 0.0

    @property
    def needs_second_order(self) -> bool:
        return self.kernel == "gumi" or self.variance_weight > 0


class SvmSettings(Settings, frozen=True):
    cost: Positive | None = None
    solver: Literal["auto", "gram", "liblinear"] = "auto"
    seed: Seed = 0


class TransformSettings(Settings, frozen=True):
    cost: Positive | None = None
    relevance: Positive = 16.0
    threshold: Annotated[float, Meta(ge=0, lt=1)] = 0.01
    first_step: Annotated[float, Meta(gt=0, le=1)] = 0.03
    context: Annotated[int, Meta(ge=0, le=20)] = 0
    matrix_penalty: Annotated[float, Meta(ge=0, le=1e12)] = 0.0
    vector_penalty: Annotated[float, Meta(ge=0, le=1e12)] = 0.0


class CalibrationSettings(Settings, frozen=True):
    method: Literal["logistic", "gaussian", "maxent"] = "logistic"
    penalty: Positive = 1.0
