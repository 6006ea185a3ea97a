"""Joining the outputs of an array of jobs."""

from collections.abc import Sequence

from lrtools.errors import LrtoolsError
from lrtools.formats.files import open_output
from lrtools.formats.lists import read_text
from lrtools.formats.record import open_recorded_output, read_record, require_same_lineage


def join_shards(shards: Sequence[str], whole: str) -> None:
    headers: set[str] = set()
    rows: dict[str, str] = {}
    record = read_record(shards[0])
    for shard in shards:
        lines = [line for line in read_text(shard).splitlines() if line.strip()]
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
    with open_recorded_output(whole, record) if record else open_output(whole) as stream:
        stream.writelines(f"{line}\n".encode() for line in [*headers, *map(rows.get, sorted(rows))])
