"""Every setting with its default and range, shared by commands, presets and model files.

Fields are named as the options are. This module loads no NumPy, so that `--help` is quick.
"""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

FRAMES_PER_SECOND = 100
MAX_HOURS = 30.0  # Of audio that `train` samples from a corpus
SWITCH_COST = 1.5  # Nats for a change of language within a recording

Positive = Annotated[float, Meta(gt=0, le=1e12)]
Seed = Annotated[int, Meta(ge=0, le=2**31 - 2)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A group of settings that is checked when it is converted from options or a file."""


class FrontEndSettings(Settings, frozen=True):
    sdc: str = "7-1-3-7"
    dct: str | None = None
    pitch: bool = False
    speed_spread: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    vad: bool = True
    cmvn: bool = True
    rasta: bool = True
    sample_rate: Annotated[int, Meta(ge=4000, le=96000)] = 8000
    frame_length: Annotated[float, Meta(ge=10, le=100)] = 20.0
    num_mel_bins: Annotated[int, Meta(ge=8, le=128)] = 24
    low_freq: Annotated[float, Meta(ge=0)] = 100.0
    high_freq: float = -200.0

    def __post_init__(self) -> None:
        if not re.fullmatch(r"([1-9]\d?-){3}\d\d?", self.sdc):
            raise ValueError(f"sdc is '{self.sdc}'; give N-d-P-k, from 1 to 99, as in 7-1-3-7")
        is_three_numbers = re.fullmatch(r"([1-9]\d?-){2}[1-9]\d?", self.dct or "")
        if self.dct and not (is_three_numbers and self.shape[1] >= self.shape[2]):
            raise ValueError(f"dct is '{self.dct}'; give N-W-K, with K at most W, as in 7-21-8")
        if self.shape[0] > self.num_mel_bins:
            raise ValueError("there are more cepstra than mel bins; raise num-mel-bins")
        if not self.low_freq < self.top_freq <= self.sample_rate / 2:
            raise ValueError("high-freq must lie between low-freq and half the sample rate")

    @property
    def shape(self) -> tuple[int, ...]:
        """N-W-K of `dct` if that is set, else N-d-P-k of `sdc`."""
        return tuple(int(part) for part in (self.dct or self.sdc).split("-"))

    @property
    def dimension(self) -> int:
        return (self.shape[0] + 2 * self.pitch) * (self.shape[-1] + (not self.dct))

    @property
    def top_freq(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_rate / 2 + self.high_freq


class UbmSettings(Settings, frozen=True):
    num_components: Annotated[int, Meta(ge=1, le=8192)] = 256
    num_iters: Annotated[int, Meta(ge=0)] = 4
    init_frames: Annotated[int, Meta(ge=100)] = 400_000
    variance_floor: Annotated[float, Meta(gt=0, lt=1)] = 0.001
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
        return self.kernel != "kl" or self.variance_weight > 0


class IvectorSettings(Settings, frozen=True):
    dimension: Annotated[int, Meta(ge=1, le=1000)] = 200
    num_iters: Annotated[int, Meta(ge=0)] = 5
    seed: Seed = 0


class EncoderSettings(Settings, frozen=True):
    encoder: str = "openai/whisper-base"
    revision: str | None = None
    layers: Annotated[str, Meta(pattern=r"^[1-9]\d*(,[1-9]\d*)*$")] | None = None
    sample_rate: Annotated[int, Meta(ge=4000, le=16000)] = 16000


class GaussianSettings(Settings, frozen=True):
    shrinkage: Annotated[float, Meta(gt=0, le=1)] | None = None


class SvmSettings(Settings, frozen=True):
    cost: Positive | None = None
    relative_cost: Positive = 1.0
    solver: Literal["auto", "gram", "liblinear"] = "auto"
    standardise: bool = False
    nap: Annotated[int, Meta(ge=0)] = 0
    seed: Seed = 0

    def __post_init__(self) -> None:
        if self.nap and self.solver == "liblinear":
            raise ValueError("nap needs the gram solver")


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


class SubsystemSettings(Settings, frozen=True):
    """One kind of vector (`encoder`, else `ivector`, else `supervector`) and its classifiers."""

    name: Annotated[str, Meta(pattern=r"^[\w-]+$")]
    front_end: FrontEndSettings = FrontEndSettings()
    ubm: UbmSettings = UbmSettings()
    supervector: SupervectorSettings = SupervectorSettings()
    phi: PhiSettings | None = None
    ivector: IvectorSettings | None = None
    encoder: EncoderSettings | None = None
    classifiers: Annotated[tuple[Literal["svm", "gaussian"], ...], Meta(min_length=1)] = ("svm",)
    svm: SvmSettings = SvmSettings()
    gaussian: GaussianSettings = GaussianSettings()

    def __post_init__(self) -> None:
        if sum(part is not None for part in (self.phi, self.ivector, self.encoder)) > 1:
            raise ValueError("phi, ivector and encoder exclude one another")


class Preset(Settings, frozen=True):
    subsystem: Annotated[tuple[SubsystemSettings, ...], Meta(min_length=1)]
    augment: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len({one.name for one in self.subsystem}) < len(self.subsystem):
            raise ValueError("two subsystems have the same name")
