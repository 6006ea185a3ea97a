"""Applying a function to the samples of many utterances, decoding each recording once."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from lrtools.audio.decode import Sound, measure, open_sound
from lrtools.audio.mono import mono_blocks, past_the_end
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.data_dir import read_utterances
from lrtools.runtime.processes import map_over_files
from lrtools.runtime.progress import progress
from lrtools.utterance import Utterance, by_recording

Result = TypeVar("Result")

log = logging.getLogger(__name__)


def listed_utterances(
    wavs: str, channel: int | None, track: int | None = None, raw_format: str | None = None
) -> list[Utterance]:
    """Those of a data directory or `wav.scp`, from `channel` unless they name their own."""
    utterances = read_utterances(wavs)
    if track is not None or raw_format is not None:
        utterances = [
            replace(u, recording=replace(u.recording, track=track, raw_format=raw_format))
            for u in utterances
        ]
    if channel is None:
        return utterances
    return [replace(u, channel=channel) if u.channel is None else u for u in utterances]


def _map_recordings(
    function: Callable[[list[Utterance]], list[Result | LrtoolsError]],
    utterances: Sequence[Utterance],
    label: str | None,
) -> Iterator[tuple[Utterance, Result | LrtoolsError]]:
    """`function` takes the utterances of one recording; its failure is that of them all."""

    def guarded(parts: list[Utterance]) -> list[Result | LrtoolsError]:
        try:
            return function(parts)
        except LrtoolsError as error:
            return [error] * len(parts)

    groups = by_recording(utterances)
    results = map_over_files(guarded, groups, [parts[0].recording.location for parts in groups])
    pairs = zip(chain.from_iterable(groups), chain.from_iterable(results), strict=True)
    return progress(pairs, label, len(utterances)) if label else pairs


def _overlap(parts: list[Utterance], sound: Sound) -> bool:
    """Whether the parts together are longer than their recording, as the sides of a call are."""
    if len(parts) == 1 or sound.seconds is None:
        return False
    wanted = sum((part.end or sound.seconds) - part.start for part in parts)
    return wanted > 1.01 * sound.seconds


def map_utterances(
    function: Callable[[Utterance, Iterator[np.ndarray]], Result],
    utterances: Sequence[Utterance],
    rate: int,
    label: str | None,
) -> Iterator[tuple[Utterance, Result | LrtoolsError]]:
    """Each utterance with its result or its error. Those of one recording come together."""

    def of_one(utterance: Utterance, sound: Sound) -> Result | LrtoolsError:
        try:
            return function(utterance, mono_blocks(sound, utterance, rate))
        except LrtoolsError as error:
            return error

    def of_recording(parts: list[Utterance]) -> list[Result | LrtoolsError]:
        with open_sound(parts[0].recording) as sound:
            if not _overlap(parts, sound):
                return [of_one(part, sound) for part in parts]
            with sound.cached() as decoded:
                return [of_one(part, decoded) for part in parts]

    return _map_recordings(of_recording, utterances, label)


def try_to_measure(
    utterances: Sequence[Utterance],
) -> Iterator[tuple[Utterance, float | LrtoolsError]]:
    """Each utterance with its seconds, from its recording's header, or with its error."""

    def of_recording(parts: list[Utterance]) -> list[float | LrtoolsError]:
        seconds = measure(parts[0].recording)
        return [past_the_end(u, seconds) or min(u.end or seconds, seconds) - u.start for u in parts]

    return _map_recordings(of_recording, utterances, "headers")


def without_failures(
    results: Iterable[tuple[Utterance, Result | LrtoolsError]],
    skip_bad: bool,
    is_shard: bool = False,
) -> Iterator[tuple[Utterance, Result]]:
    """Pass results on; then fail with every bad file named, unless they are to be skipped.

    Only a shard of a job may skip them all.
    """
    failures: dict[str, list[str]] = {}
    num_read = 0
    for utterance, result in results:
        if not isinstance(result, LrtoolsError):
            num_read += 1
            yield utterance, result
            continue
        failures.setdefault(str(result), []).append(utterance.key)
        if skip_bad:
            log.warning("skipped %s: %s", utterance.key, result)
    count = sum(map(len, failures.values()))
    if failures and not (skip_bad and (num_read or is_shard)):
        lines = "".join(f"\n  {name_some(keys, 3)}: {cause}" for cause, keys in failures.items())
        remedy = "fix them, or leave them out with --skip-bad" if num_read else "fix them"
        raise LrtoolsError(
            f"{count} of {count + num_read} utterances are unreadable; {remedy}:{lines}"
        )
    if failures:
        log.warning("skipped %d of %d utterances as unreadable", count, count + num_read)
