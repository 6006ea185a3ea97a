"""Manifests: CSV or TSV with `path` and `language`, and optionally more."""

import csv
import io
import logging
import math
import os
from collections.abc import Iterator
from dataclasses import replace

from lrtools.corpora.clip import SPLIT_NAMES, Clip, make_clip
from lrtools.errors import LrtoolsError
from lrtools.formats.data_dir import parse_channel
from lrtools.formats.lists import read_text
from lrtools.utterance import Utterance

log = logging.getLogger(__name__)

COLUMNS = ("path", "language", "speaker", "split", "channel", "start", "end", "session")
_OTHER_NAMES = {"speaker_id": "speaker", "client_id": "speaker", "spk": "speaker", "set": "split"}
_LINES_BEFORE_HEADER = 20


def _own_names(header: list[str], path: str) -> list[str]:
    """The columns as we name them. Another name counts only where ours is not there too."""
    if twice := [name for name in COLUMNS if header.count(name) > 1]:
        raise LrtoolsError(f"{path} has two '{twice[0]}' columns; remove one")
    renamed = {other: own for other, own in _OTHER_NAMES.items() if own not in header}
    names = [renamed.get(name, name) for name in header]
    if ignored := [name for name in names if name and name not in COLUMNS]:
        log.info("%s: not using the column(s) %s", path, ", ".join(ignored))
    return names


def _find_header(lines: list[str], path: str) -> tuple[int, str, list[str]]:
    """The header's place among the lines, its delimiter, and its names."""
    for index, line in enumerate(lines[:_LINES_BEFORE_HEADER]):
        for delimiter in "\t,;":
            names = [name.strip().strip("\"'").lower() for name in line.split(delimiter)]
            if "path" in names and "language" in names:
                return index, delimiter, _own_names(names, path)
    raise LrtoolsError(
        f"{path} has no header with the columns 'path' and 'language'; start it with one, "
        "separated by tabs or commas"
    )


def _rows(path: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = io.StringIO(read_text(path), newline=None).readlines()
    header, delimiter, names = _find_header(lines, path)
    body = lines[header + 1 :]
    number = header + 1
    numbered: Iterator[tuple[int, list[str]]]
    try:
        if delimiter == "\t":  # Line by line: a stray quote in a sentence must not swallow rows.
            numbered = enumerate((_tab_fields(line, len(names)) for line in body), 1)
        else:
            reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
            numbered = ((reader.line_num, fields) for fields in reader)
        for offset, fields in numbered:
            number, fields = header + 1 + offset, [field.strip() for field in fields]
            if any(fields[len(names) :]):
                raise LrtoolsError(
                    f"{path}, line {number}: more fields than the header has; "
                    f"put a value that holds {delimiter!r} in double quotes"
                )
            if any(fields):
                row = dict.fromkeys(names, "") | dict(zip(names, fields, strict=False))
                if delimiter == ";":  # Spreadsheets that write semicolons write decimal commas.
                    row |= {n: row[n].replace(",", ".") for n in ("start", "end") if n in row}
                yield number, row
    except csv.Error as error:
        raise LrtoolsError(f"{path}, after line {number}: {error}; check the quotes") from error


def _tab_fields(line: str, count: int) -> list[str]:
    plain = line.rstrip("\n").split("\t")
    if '"' not in line:
        return plain
    unquoted = next(csv.reader([line], delimiter="\t"))
    return unquoted if len(unquoted) >= count else plain


def _locate(written: str, root: str) -> str:
    path = os.path.normpath(os.path.join(root, os.path.expanduser(written)))
    if "\\" in written and not os.path.exists(path):  # A manifest saved on Windows
        return _locate(written.replace("\\", "/"), root)
    return path


def _clip(row: dict[str, str], root: str) -> Clip:
    """Raises ValueError with the cause and the remedy."""
    for name in ("path", "language"):
        if not row[name]:
            raise ValueError(f"'{name}' is empty; fill it in, or remove the row")
    split = SPLIT_NAMES.get(row.get("split", "").lower())
    if row.get("split") and not split:
        raise ValueError(f"the split is '{row['split']}'; use train, dev or eval")
    try:
        start, end = float(row.get("start") or 0), float(row.get("end") or math.inf)
        channel = parse_channel(row["channel"]) if row.get("channel") else None
        if not 0 <= start < end and not (start >= 0 and end == -1):
            raise ValueError(f"{start} to {end}")
    except ValueError as error:
        raise ValueError(
            f"{error}; give start and a later end in seconds, as in 1.5, and a channel from 0"
        ) from None
    path = _locate(row["path"], root)
    session = row.get("session") or None
    clip = make_clip(path, root, row["language"], row.get("speaker"), split, session)
    stop = None if end in (-1, math.inf) else end
    key = clip.key + (f"-ch{channel}" if channel is not None else "")
    key += f"-{round(start * 100):07d}" if start or stop else ""
    return replace(clip, utterance=Utterance(key, clip.utterance.recording, start, stop, channel))


def read_manifest(path: str) -> list[Clip]:
    root = os.path.dirname(os.path.abspath(path))
    clips = []
    lines: dict[Utterance, int] = {}
    for number, row in _rows(path):
        try:
            clip = _clip(row, root)
        except ValueError as error:
            raise LrtoolsError(f"{path}, line {number}: {error}") from None
        if (first := lines.setdefault(replace(clip.utterance, key=""), number)) != number:
            raise LrtoolsError(
                f"{path}, line {number}: repeats the audio of line {first}; remove one"
            )
        clips.append(clip)
    unsplit = [number for clip, number in zip(clips, lines.values(), strict=True) if not clip.split]
    if 0 < len(unsplit) < len(clips):
        raise LrtoolsError(f"{path}, line {unsplit[0]}: the split is empty; use train, dev or eval")
    return clips
