"""Settings of the cepstral front end."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from lrtools.settings import Settings

Detector = Literal["trained", "energy"]
"""The trained network followed by the energy rule, or the energy rule alone."""


class FrontEndSettings(Settings, frozen=True, tag="cepstra", tag_field="kind"):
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
