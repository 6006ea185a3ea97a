"""Corpora that are described by tables of their own: Common Voice and FLEURS."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lrtools.corpora.clip import SPLIT_NAMES, SPLITS, Clip, make_clip
from lrtools.corpora.manifest import positive_seconds
from lrtools.corpora.side_tables import peek
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.lists import read_text
from lrtools.formats.text_table import TAB, parse_table, split_lines, split_rows

log = logging.getLogger(__name__)

_SPLIT_OF_TABLE = {"train.tsv": "train", "dev.tsv": "dev", "test.tsv": "eval"}
_VALIDATED = "validated.tsv"
_SPONTANEOUS = re.compile(r"ss-corpus-(.+)\.tsv")
_FLEURS_ROW = re.compile(r"\d+\t[^\t\n]+\.wav(\t[^\t\n]*){4}")
_MILLISECOND = 0.001


def _rows(path: str, *required: str) -> Iterator[dict[str, str]]:
    """The rows of one of Common Voice's tables, whose columns differ between releases."""
    text = read_text(path)
    table = parse_table(text, path, lambda names: set(required) <= set(names), [TAB])
    if table is None and text.strip():
        raise LrtoolsError(f"{path} lacks the columns {', '.join(required)}; download it again")
    if table is None:
        return
    for number, cells in table.rows:
        row = dict(zip(table.names, cells, strict=False))
        if not row.get(required[0]):
            raise LrtoolsError(f"{path}, line {number}: no {required[0]}; download it again")
        yield row


def _clip_durations(locale: str) -> dict[str, float | None]:
    path = os.path.join(locale, "clip_durations.tsv")
    if not os.path.isfile(path):
        return {}
    rows = (cells for _, cells in split_rows(split_lines(read_text(path)), TAB, path))
    return {_with_suffix(row[0]): positive_seconds(row[-1], _MILLISECOND) for row in rows}


def _with_suffix(name: str) -> str:
    """Release 1 lists its clips without one."""
    return name if "." in name else f"{name}.mp3"


def _scripted_clips(locale: str, tables: Sequence[str]) -> Iterator[Clip]:
    root, language = os.path.split(locale)
    seconds = _clip_durations(locale)
    # `validated.tsv` holds the test set too, so it counts only where there are no splits.
    for table in [name for name in tables if name in _SPLIT_OF_TABLE] or [_VALIDATED]:
        for row in _rows(os.path.join(locale, table), "path", "client_id"):
            name = _with_suffix(row["path"])
            labels = language, row.get("client_id"), _SPLIT_OF_TABLE.get(table)
            path = os.path.join(locale, "clips", name)
            yield make_clip(path, root, *labels, stated_seconds=seconds.get(name))


def _spontaneous_clips(table: str, language: str) -> Iterator[Clip]:
    folder = os.path.dirname(table)
    for row in _rows(table, "audio_file", "client_id"):
        path = os.path.join(folder, "audios", row["audio_file"])
        labels = language, row.get("client_id"), SPLIT_NAMES.get(row.get("split", ""))
        seconds = positive_seconds(row.get("duration_ms"), _MILLISECOND)
        yield make_clip(path, folder, *labels, stated_seconds=seconds)


def _once_each(clips: Sequence[Clip]) -> list[Clip]:
    """Releases repeat clips and draw their splits anew. What any of them tests on is eval."""
    rank = {None: 0} | {split: place for place, split in enumerate(SPLITS, 1)}
    chosen: dict[tuple[str, str | None, str], Clip] = {}
    for clip in sorted(clips, key=lambda clip: rank[clip.split]):
        chosen[clip.language, clip.speaker, os.path.basename(clip.path)] = clip
    if repeats := len(clips) - len(chosen):
        message = "%d clip(s) are listed twice; each is used once, in eval if any list tests on it"
        log.info(message, repeats)
    return list(chosen.values())


def _in_splits(clips: list[Clip]) -> list[Clip]:
    """Beside splits, a clip that is in none may be by a test speaker."""
    unsplit = Counter(clip.language for clip in clips if not clip.split)
    if unsplit.total() in (0, len(clips)):
        return clips
    counts = name_some(f"{count} of {language}" for language, count in sorted(unsplit.items()))
    log.warning("left out the clips that are in no split: %s", counts)
    return [clip for clip in clips if clip.split]


def _fleurs_clips(table: str) -> Iterator[Clip]:
    folder, name = os.path.split(table)
    above, language = os.path.split(folder)
    part = name.removesuffix(".tsv")
    # Lhotse keeps the tables in `metadata/`, beside the languages.
    root = os.path.dirname(above) if os.path.basename(above) == "metadata" else above
    places = [os.path.join(root, language, "audio", part), os.path.join(root, language, part)]
    audio = next(filter(os.path.isdir, places), None)
    if not audio:
        raise LrtoolsError(f"{table} has no audio; unpack {part}.tar.gz into {places[0]}")
    for _, cells in split_rows(split_lines(read_text(table)), TAB, table):
        if cells[1:]:
            path = os.path.join(audio, cells[1])
            yield make_clip(path, root, language, split=_SPLIT_OF_TABLE[name])


def read_published(files: Sequence[str]) -> dict[str, list[Clip]]:
    """The clips of each of these corpora that is among the files, by the name of the corpus."""
    locales: dict[str, list[str]] = {}
    common_voice: list[Clip] = []
    fleurs: list[Clip] = []
    for path in (path for path in files if path.endswith(".tsv")):
        folder, name = os.path.split(path)
        if match := _SPONTANEOUS.fullmatch(name):
            common_voice += _spontaneous_clips(path, match[1])
        elif name in _SPLIT_OF_TABLE and _FLEURS_ROW.match(peek(path)):
            fleurs += _fleurs_clips(path)
        elif name in (*_SPLIT_OF_TABLE, _VALIDATED) and "client_id" in peek(path):
            locales.setdefault(folder, []).append(name)
    for locale, tables in locales.items():
        if os.path.isdir(os.path.join(locale, "clips")):
            common_voice += _scripted_clips(locale, tables)
    found = {"Common Voice": _in_splits(_once_each(common_voice)), "FLEURS": fleurs}
    return {corpus: clips for corpus, clips in found.items() if clips}
