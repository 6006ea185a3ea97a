"""Recordings through a model, one or many."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from lrtools.answers.decision import Decider, Identification, Segment
from lrtools.answers.listening import listen
from lrtools.answers.live import listen_until_sure
from lrtools.answers.options import AnswerOptions
from lrtools.answers.pipes import NothingArrived, open_pipe
from lrtools.answers.scorer import Evidence, Scorer, Waiting
from lrtools.answers.segments import find_segments
from lrtools.audio.decode import Sound, open_sound
from lrtools.audio.mono import mono_blocks
from lrtools.audio.raw_formats import RawFormat
from lrtools.audio.sources import Content
from lrtools.errors import LrtoolsError
from lrtools.formats.files import is_stream
from lrtools.runtime.threads import in_batches, one_blas_thread
from lrtools.utterance import Recording, Utterance

_BATCH_SIZE = 32  # Utterances that wait in memory to be scored together
_FAULTS_OF_ONE_FILE = (LrtoolsError, OSError, MemoryError)


@dataclass(frozen=True)
class Input:
    """Utterances of one recording, which is opened once for them all."""

    utterances: Sequence[Utterance]
    content: Content | Sound | None = None  # The audio, if it is not at the recording's location

    @property
    def recording(self) -> Recording:
        return self.utterances[0].recording

    @property
    def is_pipe(self) -> bool:
        location = self.recording.location
        is_path = self.content is None and self.recording.is_file and "\0" not in location
        return is_path and is_stream(location)


class Result(NamedTuple):
    """What was found in one utterance, or in one channel of it."""

    utterance: Utterance
    answers: list[Identification]  # Its segments, or else one answer, which may be an error
    recording_seconds: float | None

    @property
    def segments(self) -> list[Segment]:
        return [answer for answer in self.answers if isinstance(answer, Segment)]

    @property
    def error(self) -> str | None:
        return self.answers[0].error


class _Prepared(NamedTuple):
    """An utterance that has been read, and perhaps not yet scored."""

    utterance: Utterance
    found: Evidence | Waiting | Sequence[Identification]
    recording_seconds: float | None = None


def _failed(utterance: Utterance, error: Exception) -> _Prepared:
    message = str(error)
    if not isinstance(error, LrtoolsError):
        cause = message or "out of memory"
        message = f"cannot read {utterance.recording.location}: {cause}; check the file"
    return _Prepared(utterance, [Identification(None, {}, 0.0, error=message)])


def _first_samples(blocks: Iterable[np.ndarray], count: int) -> Iterator[np.ndarray]:
    for block in blocks:
        yield block[:count]
        count -= len(block)
        if count <= 0:
            return


class Identifier:
    """A model with one caller's options. Safe to use from several threads."""

    def __init__(self, scorer: Scorer, options: AnswerOptions) -> None:
        if options.segments and options.stop_at:
            raise LrtoolsError("segments cannot stop at a probability; give only one of the two")
        if options.each_channel and options.channel is not None:
            raise LrtoolsError("ask for one channel or for each channel, not for both")
        if options.raw_format is not None:
            RawFormat.parse(options.raw_format)
        self.scorer, self.options = scorer, options
        self._decide = Decider(scorer.model, options)

    def batches(self, inputs: Iterable[Input]) -> Iterator[list[Input]]:
        """What to pass to `answer` at a time. A GPU needs many files at once to be busy."""
        return in_batches(inputs, _BATCH_SIZE if self.scorer.gains_from_batches else 1)

    def answer(self, inputs: Sequence[Input]) -> list[Result]:
        """The results in order. Audio that cannot be read has an error as its answer."""
        results: list[Result] = []
        with one_blas_thread:
            for batch in in_batches(chain.from_iterable(map(self._read, inputs)), _BATCH_SIZE):
                results += self._finish(batch)
        return results

    def _open(self, source: Input, stack: ExitStack) -> Sound:
        options = self.options
        if isinstance(source.content, Sound):
            return source.content
        recording = replace(source.recording, track=options.track, raw_format=options.raw_format)
        if options.may_stop_early and source.is_pipe:
            seconds = options.deadline and options.offset + options.deadline
            return stack.enter_context(open_pipe(recording, seconds, options.each_channel))
        sound = stack.enter_context(open_sound(recording, options.may_stop_early, source.content))
        if options.each_channel and sound.channels > 1 and not options.may_stop_early:
            return stack.enter_context(sound.cached())
        return sound

    def _parts(self, utterance: Utterance, num_channels: int) -> list[Utterance]:
        """What the options ask for. A channel that the utterance itself names comes first."""
        options = self.options
        channels: Iterable[int | None] = [options.channel]
        if utterance.channel is not None:
            channels = [utterance.channel]
        elif options.each_channel:
            channels = range(num_channels)
        start = utterance.start + options.offset
        return [replace(utterance, start=start, channel=channel) for channel in channels]

    def _read(self, source: Input) -> Iterator[_Prepared]:
        with ExitStack() as stack:
            try:
                sound = self._open(source, stack)
            except NothingArrived:
                yield from (_Prepared(utterance, []) for utterance in source.utterances)
                return
            except _FAULTS_OF_ONE_FILE as error:
                yield from (_failed(utterance, error) for utterance in source.utterances)
                return
            for utterance in source.utterances:
                parts = self._parts(utterance, sound.channels)
                try:
                    prepared = [_Prepared(p, self._listen(sound, p), sound.seconds) for p in parts]
                except _FAULTS_OF_ONE_FILE as error:
                    prepared = [_failed(part, error) for part in parts]
                yield from prepared

    def _listen(self, sound: Sound, part: Utterance) -> Evidence | Waiting | list[Segment]:
        scorer, options, rate = self.scorer, self.options, self.scorer.model.sample_rate
        if options.offset:
            part = replace(part, key="the offset")  # For the message, if it is past the end
        blocks = mono_blocks(sound, part, rate)
        if options.deadline:
            blocks = _first_samples(blocks, round(options.deadline * rate))
        if options.segments:
            with listen(blocks, rate, scorer.detector, options.max_speech) as heard:
                return find_segments(scorer, heard, self._decide, options.switch_cost, part.start)
        if options.stop_at:
            probability = max(options.stop_at, options.min_probability)
            return listen_until_sure(scorer, blocks, self._decide, probability, options.max_speech)
        return scorer.prepare(blocks, options.max_speech)

    def _finish(self, batch: list[_Prepared]) -> Iterator[Result]:
        unscored = [one.found for one in batch if isinstance(one.found, Evidence | Waiting)]
        evidence = iter(self.scorer.finish(unscored))
        for utterance, found, seconds in batch:
            if isinstance(found, Evidence | Waiting):
                found = [self._decide(*next(evidence))]
            answers = found or [Identification(None, {}, 0.0)]
            path = utterance.key or None
            yield Result(utterance, [replace(answer, path=path) for answer in answers], seconds)
