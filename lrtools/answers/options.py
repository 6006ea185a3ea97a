"""What the caller of `identify` may choose."""

from typing import Annotated

from msgspec import Meta

from lrtools.settings import SWITCH_COST, Positive, Settings

Probability = Annotated[float, Meta(ge=0, le=1)]
Index = Annotated[int, Meta(ge=0)]


class AnswerOptions(Settings, frozen=True, rename=None):
    languages: tuple[str, ...] | None = None
    priors: dict[str, float] | None = None
    min_probability: Probability = 0.0

    channel: Index | None = None
    each_channel: bool = False
    track: Index | None = None
    raw_format: str | None = None
    offset: Annotated[float, Meta(ge=0, le=1e12)] = 0.0

    max_speech: Positive | None = None
    stop_at: Annotated[float, Meta(gt=0, le=1)] | None = None
    deadline: Positive | None = None

    segments: bool = False
    switch_cost: Annotated[float, Meta(ge=0)] = SWITCH_COST

    @property
    def may_stop_early(self) -> bool:
        return bool(self.max_speech or self.stop_at or self.deadline)
