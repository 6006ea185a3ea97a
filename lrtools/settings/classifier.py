"""Settings of the classifiers."""

from typing import Annotated, Literal

from msgspec import Meta

from lrtools.settings import Positive, Seed, Settings


class GaussianSettings(Settings, frozen=True, tag="gaussian", tag_field="kind"):
    shrinkage: Annotated[float, Meta(gt=0, le=1)] | None = None
    balance: bool = False


class SvmSettings(Settings, frozen=True, tag="svm", tag_field="kind"):
    cost: Positive | None = None
    relative_cost: Positive = 1.0
    solver: Literal["auto", "gram", "blocks", "liblinear"] = "auto"
    standardise: bool = False
    nap: Annotated[int, Meta(ge=0)] = 0
    balance: bool = False
    seed: Seed = 0


ClassifierSettings = SvmSettings | GaussianSettings


class TransformSettings(Settings, frozen=True):
    cost: Positive | None = None
    relevance: Positive = 16.0
    threshold: Annotated[float, Meta(ge=0, lt=1)] = 0.01
    first_step: Annotated[float, Meta(gt=0, le=1)] = 0.03
    context: Annotated[int, Meta(ge=0, le=20)] = 0
    matrix_penalty: Annotated[float, Meta(ge=0, le=1e12)] = 0.0
    vector_penalty: Annotated[float, Meta(ge=0, le=1e12)] = 0.0
