"""A whole run of `identify`: the list of audio, its shard, and the answers written in order."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

import msgspec

from lrtools import __version__
from lrtools.answers.files import Identifier, Input
from lrtools.answers.output import AnswerFormat
from lrtools.audio.find import find_audio
from lrtools.errors import LrtoolsError
from lrtools.formats.files import STANDARD_STREAM, is_stream, open_output
from lrtools.formats.record import digest
from lrtools.runtime import ledger
from lrtools.runtime.processes import map_over_files
from lrtools.runtime.progress import progress
from lrtools.utterance import Recording, Utterance

log = logging.getLogger(__name__)

Batch = list[Input]


class _Entry(NamedTuple):
    """The output for one batch."""

    data: bytes
    errors: list[str]  # One per utterance that could not be read


def expand_folders(
    arguments: Sequence[str], raw_format: str | None, output: str
) -> list[Utterance]:
    """Each folder's audio files in its place. One with none stays, to be reported."""
    output_name, paths = os.path.basename(output), []
    for argument in arguments:
        found = find_audio(argument, raw_format) if os.path.isdir(argument) else []
        # With a raw format, the output of an earlier run could pass for audio.
        found = [p for p in found if not (p.endswith(output_name) and _is_same(p, output))]
        paths += found or [argument]
    return [Utterance(path, Recording(path)) for path in paths]


def _is_same(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def as_inputs(utterances: Sequence[Utterance], shard: tuple[int, int] = (1, 1)) -> list[Input]:
    """Neighbours from one recording stay together. The shards, in order, make the whole list."""
    inputs = [Input(list(parts)) for _, parts in groupby(utterances, lambda u: u.recording)]
    number, count = shard
    return inputs[len(inputs) * (number - 1) // count : len(inputs) * number // count]


def _entries(
    identifier: Identifier, form: AnswerFormat, batches: Sequence[Batch], show_progress: bool
) -> Iterator[_Entry]:
    def entry_of(batch: Batch) -> _Entry:
        results = identifier.answer(batch)
        errors = {result.utterance.key: result.error for result in results if result.error}
        return _Entry(form.text(results).encode(), list(errors.values()))

    entries = map_over_files(entry_of, batches, [batch[0].recording.location for batch in batches])
    label = "batches of files" if identifier.scorer.gains_from_batches else "files"
    return progress(entries, label, len(batches)) if show_progress else entries


def _print(
    identifier: Identifier, form: AnswerFormat, batches: Sequence[Batch], output: str
) -> list[str]:
    errors = []
    is_watched = output == STANDARD_STREAM and sys.stdout.isatty()  # A bar would mix with them.
    with open_output(output) as stream:
        entries = _entries(identifier, form, batches, show_progress=not is_watched)
        for entry in chain([_Entry(form.header().encode(), [])], entries):
            stream.write(entry.data)
            stream.flush()
            errors += entry.errors
    return errors


def _stamp(batch: Batch) -> str | None:
    """The sizes and times of the files. A pipe has none, since it differs each time."""
    if any(source.is_pipe for source in batch):
        return None
    paths = [source.recording.location for source in batch]
    return digest(repr([ledger.signature(path) for path in paths if "\0" not in path]).encode())


def _settings(identifier: Identifier, form: AnswerFormat, inputs: list[Input]) -> dict[str, Any]:
    from lrtools.answers.packing import pack_contents

    options = msgspec.structs.asdict(identifier.options) | form.choices
    options["detector"] = identifier.scorer.detector
    options["device"] = identifier.scorer.gains_from_batches
    listed = [ascii(source.utterances).encode() for source in inputs]
    return {
        "version of lrtools": __version__,
        "model": digest(pack_contents(identifier.scorer.model)),
        "list of audio": digest(*listed),
        **{f"--{name.replace('_', '-')}": value for name, value in options.items()},
    }


def _resume(
    identifier: Identifier, form: AnswerFormat, batches: Sequence[Batch], output: str
) -> list[str]:
    from lrtools.answers.resumable import open_resumable

    stamps = list(map(_stamp, batches))
    settings = _settings(identifier, form, list(chain.from_iterable(batches)))
    with open_resumable(output, settings) as file:
        done = file.resume(["header", *stamps])
        errors = [f"{error} (in an earlier run)" for error in chain.from_iterable(done)]
        if not done:
            file.append(form.header().encode(), "header", [])
        first = max(len(done) - 1, 0)  # The header is an entry too.
        if first:
            num_done, num_all = sum(map(len, batches[:first])), sum(map(len, batches))
            log.info("%s has the answers for %d of %d files already", output, num_done, num_all)
        entries = _entries(identifier, form, batches[first:], show_progress=True)
        for entry, stamp in zip(entries, stamps[first:], strict=True):
            file.append(entry.data, stamp, entry.errors)
            errors += entry.errors
        file.finish()
    return errors


def write_answers(
    identifier: Identifier, form: AnswerFormat, inputs: Sequence[Input], output: str
) -> None:
    """A bad file is reported in its place, and once more, as an error, after all the others."""
    write = _print if is_stream(output) else _resume
    if errors := write(identifier, form, list(identifier.batches(inputs)), output):
        count = sum(len(source.utterances) for source in inputs)
        lines = "".join(f"\n  {error}" for error in errors)
        raise LrtoolsError(f"{len(errors)} of {count} files could not be read:{lines}")
