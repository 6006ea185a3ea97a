"""A loaded model, as Python programs use it."""

import os
from collections.abc import Iterable
from typing import Any, Unpack

from lrtools.answers.decision import Decider, Identification, Segment
from lrtools.answers.files import Identifier, Input, Result
from lrtools.answers.model import ModelContents, read_contents
from lrtools.answers.options import AnswerOptions
from lrtools.answers.packing import pack_contents, unpack_contents
from lrtools.answers.scorer import Scorer
from lrtools.api.arguments import (
    Audio,
    AudioKeywords,
    DecisionKeywords,
    IdentifyKeywords,
    as_input,
    as_options,
    as_path,
    as_rate,
    is_bytes,
)
from lrtools.api.stream import Stream
from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath
from lrtools.runtime.memory import keep_freed_memory
from lrtools.runtime.threads import ordered_map
from lrtools.settings import SWITCH_COST, Settings, checked
from lrtools.settings.front_end import Detector
from lrtools.subsystem.frames import Placement


class Model:
    """A trained recogniser, from `load_model` or `train`. Threads may share it, and it pickles.

    The keywords of its methods mean what the options of `lrtools identify` do.
    """

    def __init__(
        self, contents: ModelContents, placement: Placement, detector: Detector | None = None
    ) -> None:
        self._scorer, self._placement = Scorer(contents, placement, detector), placement
        keep_freed_memory()

    def __reduce__(self) -> tuple[Any, ...]:
        """Only what a model file holds travels; an encoder is loaded again where it arrives."""
        packed = pack_contents(self._scorer.model)
        return _unpickle, (packed, self._placement, self._scorer.detector)

    @property
    def languages(self) -> tuple[str, ...]:
        return self._scorer.model.languages

    @property
    def expected(self) -> dict[str, Any]:
        """The error that training foresaw, as `lrtools train --json` prints it."""
        return self._scorer.model.expected

    def identify(
        self, audio: Audio, sample_rate: int | None = None, **keywords: Unpack[IdentifyKeywords]
    ) -> Identification:
        """The language of a path, a file's bytes, a binary file object, or an array.

        An array is shaped samples or samples x channels, and needs its `sample_rate`.
        """
        options = as_options(keywords, IdentifyKeywords)
        return self._answer(as_input(audio, sample_rate), options).answers[0]

    def identify_many(
        self,
        audios: Iterable[Audio],
        sample_rate: int | None = None,
        **keywords: Unpack[IdentifyKeywords],
    ) -> list[Identification]:
        """`identify` for each, on all cores. Unreadable audio gets the status `error`."""
        is_one = isinstance(audios, str | os.PathLike) or is_bytes(audios)
        if is_one or hasattr(audios, "read") or not isinstance(audios, Iterable):
            raise LrtoolsError("identify_many takes a list of recordings; for one, use identify")
        identifier = Identifier(self._scorer, as_options(keywords, IdentifyKeywords))
        batches = identifier.batches(as_input(audio, sample_rate) for audio in audios)
        results = ordered_map(identifier.answer, batches)
        return [result.answers[0] for batch in results for result in batch]

    def segments(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        switch_cost: float = SWITCH_COST,
        **keywords: Unpack[AudioKeywords],
    ) -> list[Segment]:
        """Which language is spoken when. A higher `switch_cost` gives fewer, longer segments."""
        options = as_options(keywords, AudioKeywords, segments=True, switch_cost=switch_cost)
        return self._answer(as_input(audio, sample_rate), options).segments

    def stream(
        self, sample_rate: int, coding: str | None = None, **keywords: Unpack[DecisionKeywords]
    ) -> Stream:
        """For live audio: chunks of samples, or of bytes in a `coding` such as `mulaw`."""
        options = as_options(keywords, DecisionKeywords)
        decide = Decider(self._scorer.model, options)
        return Stream(self._scorer, decide, as_rate(sample_rate), coding)

    def _answer(self, source: Input, options: AnswerOptions) -> Result:
        (result,) = Identifier(self._scorer, options).answer([source])
        if result.error:
            raise LrtoolsError(result.error)
        return result


def _unpickle(packed: bytes, placement: Placement, detector: Detector) -> Model:
    return Model(unpack_contents(packed), placement, detector)


class _LoadOptions(Settings, frozen=True):
    device: str
    encoder: str | None
    detector: Detector | None


def load_model(
    path: AnyPath,
    device: str = "cpu",
    *,
    encoder: AnyPath | None = None,
    detector: Detector | None = None,
) -> Model:
    """Read a model file, or the ready-made `world` or `world-fast`.

    If the model has an encoder, that runs on `device`, with the weights in the folder `encoder`.
    """
    options = checked({"device": device, "encoder": encoder, "detector": detector}, _LoadOptions)
    contents = read_contents(as_path(path, "path"))
    return Model(contents, Placement(options.device, options.encoder), options.detector)
