"""Settings of the data-dependent relevance factor."""

from typing import Annotated

from msgspec import Meta

from lrtools.settings import Positive, Settings


class PhiSettings(Settings, frozen=True):
    num_iters: Annotated[int, Meta(ge=0)] = 4
    min_relevance: Positive = 0.01
    max_relevance: Positive = 10000.0

    def __post_init__(self) -> None:
        if self.min_relevance > self.max_relevance:
            raise ValueError("min-relevance is above max-relevance")
