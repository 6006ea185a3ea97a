"""Joining the outputs of an array of jobs."""

import os
from collections.abc import Collection, Sequence

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.file_kinds import is_archive, refuse_other_kind
from lrtools.formats.files import is_stream, open_output
from lrtools.formats.lists import read_text
from lrtools.formats.record import open_recorded_output, read_record, require_same_lineage
from lrtools.runtime import ledger


def _rows_of(path: str) -> list[str]:
    return [line for line in read_text(path).splitlines() if line.strip()]


def _refuse_to_replace(whole: str, kind: str, keys: Collection[str]) -> None:
    """When the output is left off the command line, the last shard stands in its place."""
    refuse_other_kind(whole, kind)
    if not os.path.isfile(whole):
        return
    if is_archive(whole):
        raise LrtoolsError(f"{whole} is an archive, and join-shards writes an scp; name one")
    if ledger.is_kept():  # A recipe's step names its own output, and its shards may shrink.
        return
    with open(whole, encoding="utf-8", errors="replace") as stream:
        present = [line.split()[0] for line in stream if line.strip()]
    if lost := [key for key in present if key not in keys and key != "utt"]:
        raise LrtoolsError(
            f"{whole} holds {name_some(lost)}, which the shards lack, so it is not replaced; name "
            "the output after the shards, or delete that file first"
        )


def join_shards(shards: Sequence[str], whole: str) -> None:
    headers: set[str] = set()
    rows: dict[str, str] = {}
    record = read_record(shards[0])
    for shard in shards:
        lines = _rows_of(shard)
        if lines and lines[0].startswith("utt\t"):
            headers.add(lines.pop(0))
        if len(headers) > 1:
            raise LrtoolsError(
                f"{shard} and {shards[0]} have different columns; use one classifier"
            )
        if record and (other := read_record(shard)):
            require_same_lineage(shards[0], record.lineage, shard, other.lineage)
            if other.lineage.get("classifier") != record.lineage.get("classifier"):
                record.lineage["classifier"] = None  # Folds of a cross-validation
        for line in lines:
            if (key := line.split(None, 1)[0]) in rows:
                raise LrtoolsError(f"{shard}: {key} is in an earlier shard too; give each once")
            rows[key] = line
    if not rows:
        raise LrtoolsError(f"{shards[0]} and the other shards are empty; check the jobs' logs")
    if not is_stream(whole):
        _refuse_to_replace(whole, "scores" if headers else "table", rows)
    lines = [*headers, *(rows[key] for key in sorted(rows))]
    output = open_recorded_output(whole, record) if record else open_output(whole)
    with output as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)
