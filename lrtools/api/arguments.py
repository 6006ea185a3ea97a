"""Checking what a Python caller passes, so that every mistake raises LrtoolsError."""

import os
from collections.abc import Iterable, Mapping
from typing import IO, Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from lrtools.answers.files import Input
from lrtools.answers.options import AnswerOptions
from lrtools.audio.decode import Sound
from lrtools.audio.raw_formats import MAX_CHANNELS, RATES
from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath
from lrtools.settings import checked
from lrtools.utterance import Recording, Utterance

Bytes = bytes | bytearray | memoryview
Audio = AnyPath | Bytes | IO[bytes] | ArrayLike


class DecisionKeywords(TypedDict, total=False):
    languages: Iterable[str] | None
    priors: Mapping[str, float] | None
    min_probability: float


class AudioKeywords(DecisionKeywords, total=False):
    channel: int | None
    track: int | None
    raw_format: str | None
    offset: float
    max_speech: float | None
    deadline: float | None


class IdentifyKeywords(AudioKeywords, total=False):
    stop_at: float | None


def as_options(keywords: Mapping[str, Any], allowed: type, **fixed: Any) -> AnswerOptions:
    """`allowed` is the one of the classes above that lists the method's keywords."""
    if unknown := sorted(keywords.keys() - allowed.__annotations__.keys()):
        known = ", ".join(allowed.__annotations__)
        raise LrtoolsError(f"bad argument: {unknown[0]} is not a keyword here; use {known}")
    values = {**keywords, **fixed}
    languages, priors = values.get("languages"), values.get("priors")
    if isinstance(languages, str):
        raise LrtoolsError(f"bad argument: languages: give a list, as in [{languages!r}]")
    if isinstance(languages, Iterable):
        values["languages"] = list(languages)
    if isinstance(priors, Mapping):
        values["priors"] = dict(priors)
    return checked(values, AnswerOptions)


def as_path(value: object, name: str) -> str:
    if not isinstance(value, str | os.PathLike):
        raise LrtoolsError(f"bad argument: {name}: give a path, not {type(value).__name__}")
    path = os.fsdecode(value)
    if not path or "\0" in path:
        raise LrtoolsError(f"bad argument: {name}: {path!r} is not a path")
    return path


def as_rate(value: object) -> int:
    try:
        rate = round(checked(value, float))
    except (LrtoolsError, ValueError, OverflowError):
        rate = 0
    if rate not in RATES:
        raise LrtoolsError(f"give the sample_rate in Hz, from 1000 to 768000, not {value!r}")
    return rate


def is_bytes(value: object) -> bool:
    """A memoryview of anything wider than bytes holds samples."""
    if isinstance(value, memoryview):
        return value.itemsize == 1
    return isinstance(value, bytes | bytearray)


def as_samples(value: object) -> np.ndarray:
    """Float32, samples x channels."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:  # As for a tensor on a GPU
        raise LrtoolsError(f"NumPy cannot view the audio as an array: {error}") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise LrtoolsError(
            f"this {type(value).__name__} is not audio; give real numbers, shaped samples or "
            "samples x channels"
        )
    if array.ndim == 1 or (len(array) == 1 and array.size > MAX_CHANNELS):  # One row is mono.
        array = array.reshape(-1, 1)
    if not 1 <= array.shape[1] <= MAX_CHANNELS:
        raise LrtoolsError(
            f"the array's shape is {array.shape}; transpose it to samples x channels"
        )
    with np.errstate(over="ignore"):
        samples = array.astype(np.float32, copy=False)
    if not np.isfinite(samples).all():
        raise LrtoolsError("the samples hold NaN or infinity; give finite real numbers")
    return samples


def as_input(audio: Any, sample_rate: object) -> Input:
    """Audio that has no path gets an empty key."""
    if isinstance(audio, str | os.PathLike):
        path = os.fsdecode(audio)
        return Input([Utterance(path, Recording(path))])
    if is_bytes(audio):
        return Input([Utterance("", Recording("the audio"))], bytes(audio))
    if hasattr(audio, "read"):
        name = getattr(audio, "name", None)  # Its suffix may tell the format.
        name = name if isinstance(name, str) else ""
        return Input([Utterance(name, Recording(name or "the audio"))], audio)
    sound = Sound.of_array("the array", as_samples(audio), as_rate(sample_rate))
    return Input([Utterance("", Recording(sound.name))], sound)
