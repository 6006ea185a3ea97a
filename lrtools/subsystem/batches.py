"""Gathering short utterances, so that an encoder gets enough work in each call."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np

from lrtools.audio.utterances import map_utterances
from lrtools.errors import LrtoolsError
from lrtools.frames.front_end import Signal
from lrtools.runtime.processes import map_over_file_batches
from lrtools.runtime.progress import progress
from lrtools.utterance import Utterance, by_recording

Prepared = TypeVar("Prepared")
Result = TypeVar("Result")

BATCH_SECONDS = 60  # The frames of a batch are in memory together.


def in_signal_batches(signals: Iterable[Signal]) -> Iterator[list[Signal]]:
    batch, seconds = [], 0.0
    for signal in signals:
        batch.append(signal)
        seconds += len(signal.samples) / signal.rate
        if seconds >= BATCH_SECONDS:
            yield batch
            batch, seconds = [], 0.0
    if batch:
        yield batch


def map_in_two_steps(
    prepare: Callable[[Utterance, Iterator[np.ndarray]], Prepared],
    finish: Callable[[list[Prepared]], list[Result]],
    utterances: Sequence[Utterance],
    rate: int,
    label: str | None,
    across_files: bool,
) -> Iterator[tuple[Utterance, Result | LrtoolsError]]:
    """`map_utterances`, where `finish` takes the utterances of several files, or each alone."""
    if not across_files:
        return map_utterances(lambda *audio: finish([prepare(*audio)])[0], utterances, rate, label)

    def of_batch(batch: list[list[Utterance]]) -> list[tuple[Utterance, Result | LrtoolsError]]:
        prepared = list(map_utterances(prepare, list(chain.from_iterable(batch)), rate, None))
        results = iter(finish([one for _, one in prepared if not isinstance(one, LrtoolsError)]))
        return [
            (utterance, one if isinstance(one, LrtoolsError) else next(results))
            for utterance, one in prepared
        ]

    recordings = by_recording(utterances)
    paths = [parts[0].recording.location for parts in recordings]
    pairs = chain.from_iterable(map_over_file_batches(of_batch, recordings, paths))
    return progress(pairs, label, len(utterances)) if label else pairs
