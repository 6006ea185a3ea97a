"""Telling what an existing file holds, so that an output replaces only a file of its own kind."""

import json
import os
import re

from lrtools.errors import LrtoolsError
from lrtools.runtime import ledger
from lrtools.runtime.ledger import AnyPath

RECORD_SUFFIX = ".record.json"
_HEAD_BYTES = 8192

TABLE_KINDS = {
    "compute-sdc": "features",
    "acc-stats": "statistics",
    "map-adapt": "vectors",
    "extract-ivectors": "vectors",
    "extract-embeddings": "vectors",
}
"""By the command in a table's record. Any other table is of the kind `table`."""

_MODEL_START = re.compile(rb'(?s)PK\x03\x04.{26}header\.json.*?"kind": *"([\w-]+)"')
_INDEX_LINE = re.compile(rb"\S+ (.+):\d+(\[[\d:,]+\])?\r?\n")
_STARTS = {
    "ubm": rb"(\0B)?\s*<DiagGMM",
    "table": rb"\S+ (\0B([FD][MV]|CM\d?) |\s*\[(\s+[-+\d.e]+)*\s*(\]\r?\n|[-+\d.e]*$))",
    "scores": rb"utt\t.*\n\S+(\t[-+\d.e]+){2}",
    "history": rb"iteration\tobjective\t",
    "trials": rb"(general_lr )?\S+ closed[-_]set \S+ [tf] ",
    "report": rb"(?s)\s*<!doctype html>.*<title>Language recognition: ",
    "log": rb"(?s)# .*\n# (Started|Running) (on|at) ",
    "plot": rb"(?s)(\x89PNG|<\?xml).*Matplotlib|%PDF-1\.4\n%\xac\xdc",
}


def _recorded_table_kind(archive: AnyPath) -> str | None:
    try:
        with open(os.path.realpath(archive) + RECORD_SUFFIX, "rb") as stream:
            return TABLE_KINDS.get(json.load(stream)["record"]["made_by"], "table")
    except (OSError, ValueError, KeyError):
        return None


def _indexed_kind(line: re.Match[bytes]) -> str | None:
    """An scp has the kind of its archives. A `wav.scp` may point into an archive of audio."""
    archive = os.fsdecode(line[1])
    if not os.path.isfile(archive):
        return "table"
    holds_audio = re.match(rb"\S+ RIF[FX]", _head(archive))
    return None if holds_audio else _recorded_table_kind(archive) or "table"


def _head(path: AnyPath) -> bytes:
    with open(path, "rb") as stream:
        return stream.read(_HEAD_BYTES)


def is_archive(path: AnyPath) -> bool:
    return bool(re.match(_STARTS["table"], _head(path)))


def kind_of(path: AnyPath) -> str | None:
    """None for a file that is of no kind that lrtools writes."""
    head = _head(path)
    if model := _MODEL_START.match(head):
        return model[1].decode()
    kind = next((kind for kind, start in _STARTS.items() if re.match(start, head)), None)
    if kind == "table":
        return _recorded_table_kind(path) or kind
    if head.startswith(b"utt\t") and os.path.exists(os.path.realpath(path) + RECORD_SUFFIX):
        return "scores"  # Even of one language
    if kind is None and (line := _INDEX_LINE.match(head)):
        return _indexed_kind(line)
    return "log" if kind is None and os.fspath(path).endswith(".log") else kind


def _is_same_kind(first: str | None, second: str) -> bool:
    kinds = {first, "scores" if second == "llrs" else second}  # The two have one form.
    are_tables = kinds <= {"table", *TABLE_KINDS.values()}
    return len(kinds) == 1 or (are_tables and "table" in kinds)


def refuse_other_kind(path: AnyPath, kind: str) -> None:
    """When the output is left off a command line, the last input stands in its place."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    found = kind_of(path)
    if found is None and ledger.is_kept() and _recorded_table_kind(path):
        return  # A recipe makes its own damaged table again.
    if not _is_same_kind(found, kind):
        holds = f"is of the kind '{found}'" if found else "is another kind of file"
        raise LrtoolsError(
            f"{path} {holds}, so the output ({kind}) does not replace it; check that the output "
            "is named and that the arguments are in order, or delete the file first"
        )
