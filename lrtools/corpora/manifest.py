"""Manifests: CSV, TSV or JSON lines, with a path and a language, and optionally more."""

import json
import logging
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lrtools.audio.utterances import try_to_measure
from lrtools.corpora.clip import SPLIT_NAMES, Clip, absolute_path, is_whole, make_clip
from lrtools.errors import LrtoolsError
from lrtools.formats.column_names import find_column, has_column
from lrtools.formats.data_dir import parse_channel
from lrtools.formats.lists import read_text
from lrtools.formats.text_table import named_cells, parse_number, parse_table, split_lines
from lrtools.utterance import Recording, Utterance

log = logging.getLogger(__name__)

ManifestRow = tuple[int, dict[str, str]]
"""A line's number, and its values under the names in `COLUMNS`."""

_TIMES = ("start", "end", "duration")
COLUMNS = ("path", "language", "speaker", "split", "channel", *_TIMES, "session")
_NUM_LENGTHS_CHECKED = 5
_LENGTH_TOLERANCE = 0.5  # seconds


def _own_names(header: Sequence[str], name: str) -> dict[str, str]:
    """For each of `COLUMNS` that the header has, its name there."""
    places = {column: find_column(header, column) for column in COLUMNS}
    found = {column: header[place] for column, place in places.items() if place is not None}
    if twice := [written for written in found.values() if header.count(written) > 1]:
        raise LrtoolsError(f"{name} has two '{twice[0]}' columns; remove one")
    if found.get("language", "language") != "language":
        log.info("%s: the languages are in the column %s", name, found["language"])
    if ignored := [written for written in header if written and written not in found.values()]:
        log.info("%s: not using the column(s) %s", name, ", ".join(ignored))
    return found


def _json_rows(text: str, name: str) -> Iterator[ManifestRow]:
    for number, line in enumerate(split_lines(text), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line, parse_int=str, parse_float=str).items()
        except (ValueError, AttributeError, RecursionError):
            raise LrtoolsError(
                f"{name}, line {number}: this is no JSON object; give one whole object per line"
            ) from None
        yield number, {k.lower(): v.strip() for k, v in fields if isinstance(v, str)}


def parse_manifest(text: str, name: str, required: Sequence[str]) -> list[ManifestRow] | None:
    """The rows, or None if the text has no header with the `required` columns."""

    def is_header(names: Sequence[str]) -> bool:
        return all(has_column(names, column) for column in required)

    if text.lstrip().startswith("{"):
        rows = list(_json_rows(text, name))
        header = list({field: None for _, row in rows for field in row})
    elif table := parse_table(text, name, is_header, delimiters="\t,;"):
        header = [written.lower() for written in table.names]
        rows = list(named_cells(table, header, name))
    else:
        return None
    if not is_header(header):
        return None
    names = _own_names(header, name).items()
    return [(n, {own: row.get(written, "") for own, written in names}) for n, row in rows]


def locate(written: str, root: str) -> str:
    path = absolute_path(os.path.join(root, os.path.expanduser(written)))
    if "\\" in written and not os.path.exists(path):  # A manifest saved on Windows
        return locate(written.replace("\\", "/"), root)
    return path


def _refuse_mixed_decimals(rows: Sequence[ManifestRow], name: str) -> None:
    """Where other times have a decimal point, 1,250 may be over a thousand seconds."""
    times = [(n, row[column]) for n, row in rows for column in ("start", "end") if column in row]
    with_comma = next(((n, time) for n, time in times if "," in time), None)
    if with_comma and any("." in time for _, time in times):
        raise LrtoolsError(
            f"{name}, line {with_comma[0]}: '{with_comma[1]}' has a comma, but times here have a "
            "decimal point too; use one decimal mark, and no separator for thousands"
        )


def _utterance(row: dict[str, str], root: str) -> Utterance:
    """Raises ValueError with the cause and the remedy."""
    if not row["path"] or "\0" in row["path"]:
        raise ValueError("'path' is empty; fill it in, or remove the row")
    try:
        start, end = parse_number(row.get("start") or "0"), parse_number(row.get("end") or "inf")
        if "start" in row and "end" not in row and row.get("duration"):  # As in NeMo
            end = round(start + parse_number(row["duration"]), 6)
        if end == -1:  # As in Kaldi
            end = math.inf
        channel = parse_channel(row["channel"]) if row.get("channel") else None
        if not 0 <= start < end:
            raise ValueError(f"{start} to {end}")
    except ValueError as error:
        raise ValueError(
            f"{error}; give start and a later end in seconds, as in 1.5, and a channel from 0"
        ) from None
    recording = Recording(locate(row["path"], root))
    return Utterance(row["path"], recording, start, None if end == math.inf else end, channel)


def manifest_utterances(rows: Sequence[ManifestRow], name: str) -> list[Utterance]:
    """Each row's audio, with its path as written for a key. Paths start at the manifest."""
    _refuse_mixed_decimals(rows, name)
    root = os.path.dirname(absolute_path(name))
    utterances = []
    for number, row in rows:
        try:
            utterances.append(_utterance(row, root))
        except ValueError as error:
            raise LrtoolsError(f"{name}, line {number}: {error}") from None
    return utterances


def positive_seconds(cell: str | None, unit: float = 1.0) -> float | None:
    """A length that a table states. Where it states none that can be used, one is measured."""
    try:
        seconds = parse_number(cell or "") * unit
    except ValueError:
        return None
    return seconds if 0 < seconds < math.inf else None


def _clip(row: dict[str, str], utterance: Utterance, root: str, place: str) -> Clip:
    if not row["language"]:
        raise LrtoolsError(f"{place}: 'language' is empty; fill it in, or remove the row")
    split = SPLIT_NAMES.get(row.get("split", "").lower())
    if row.get("split") and not split:
        raise LrtoolsError(f"{place}: the split is '{row['split']}'; use train, dev or eval")
    seconds = positive_seconds(row.get("duration")) if is_whole(utterance) else None
    labels = row["language"], row.get("speaker"), split, row.get("session")
    clip = make_clip(utterance.recording.location, root, *labels, seconds)
    key = clip.key
    if utterance.channel is not None:
        key += f"-ch{utterance.channel}"
    if not is_whole(utterance):
        key += f"-{round(utterance.start * 100):07d}"
    return replace(clip, utterance=replace(utterance, key=key))


def with_checked_lengths(clips: list[Clip], path: str) -> list[Clip]:
    """Try a few stated lengths, since the column may hold milliseconds or nominal durations."""
    stated = [clip for clip in clips if clip.stated_seconds]
    stated = [clip for clip in stated if clip.split != "eval"] or stated
    sample = stated[:: len(stated) // _NUM_LENGTHS_CHECKED + 1]
    seconds_of = {clip.utterance: clip.stated_seconds or 0 for clip in sample}
    if not sample:
        return clips
    for utterance, seconds in try_to_measure(list(seconds_of)):
        if isinstance(seconds, float) and abs(seconds - seconds_of[utterance]) > _LENGTH_TOLERANCE:
            message = "%s: %s lasts %.1f s and not %g, so all the lengths are measured"
            log.info(message, path, utterance.recording.location, seconds, seconds_of[utterance])
            return [replace(clip, stated_seconds=None) for clip in clips]
    return clips


def read_manifest(path: str) -> list[Clip]:
    rows = parse_manifest(read_text(path), path, required=("path", "language"))
    if rows is None:
        raise LrtoolsError(
            f"{path} has no header with the columns 'path' and 'language'; start it with one, "
            "separated by tabs or commas"
        )
    root = os.path.dirname(absolute_path(path))
    has_splits = any(row.get("split") for _, row in rows)
    clips = []
    line_of: dict[Utterance, int] = {}
    for (number, row), utterance in zip(rows, manifest_utterances(rows, path), strict=True):
        place = f"{path}, line {number}"
        if has_splits and not row["split"]:
            raise LrtoolsError(f"{place}: the split is empty; use train, dev or eval")
        clips.append(_clip(row, utterance, root, place))
        if (first := line_of.setdefault(replace(utterance, key=""), number)) != number:
            raise LrtoolsError(f"{place}: repeats the audio of line {first}; remove one")
    return clips
