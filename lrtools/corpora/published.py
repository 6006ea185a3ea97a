"""Corpora that are described by tables of their own: Common Voice and FLEURS."""

import logging
import os
from collections.abc import Iterator

from lrtools.audio.find import list_folder
from lrtools.corpora.clip import SPLIT_NAMES, Clip, make_clip
from lrtools.errors import LrtoolsError
from lrtools.formats.lists import read_text

log = logging.getLogger(__name__)

_PARTS = ("train", "dev", "test")


def subfolders(folder: str) -> list[str]:
    return [entry.path for entry in list_folder(folder) if entry.is_dir()]


def _tab_rows(path: str) -> Iterator[tuple[int, list[str]]]:
    """Sentences hold stray quotes and exotic line separators, so only tabs and \\n count."""
    if os.path.isfile(path):
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if line.strip():
                yield number, line.rstrip("\r").split("\t")


def _common_voice_table(locale: str, name: str, split: str | None) -> Iterator[Clip]:
    path = os.path.join(locale, f"{name}.tsv")
    (root, language), rows = os.path.split(locale), _tab_rows(path)
    _, header = next(rows, (0, []))
    for number, fields in rows:
        row = dict(zip(header, fields, strict=False))
        if not row.get("path") or "client_id" not in row:
            raise LrtoolsError(f"{path}, line {number}: no path or client_id; download it again")
        audio = os.path.join(locale, "clips", row["path"])
        yield make_clip(audio, root, language, row["client_id"], split)


def read_common_voice(root: str) -> list[Clip]:
    """Each locale's train, dev and test tables; `validated.tsv` where none has those."""
    locales = [
        folder
        for folder in [root, *subfolders(root)]
        if os.path.isdir(os.path.join(folder, "clips"))
        and any(os.path.isfile(os.path.join(folder, f"{n}.tsv")) for n in ("train", "validated"))
    ]
    if any(os.path.isfile(os.path.join(locale, "train.tsv")) for locale in locales):
        tables: dict[str, str | None] = {part: SPLIT_NAMES[part] for part in _PARTS}
    else:
        tables = {"validated": None}
    clips = []
    for locale in locales:
        own = [clip for name in tables for clip in _common_voice_table(locale, name, tables[name])]
        if not own:
            log.warning("left out %s: it has no rows in %s.tsv", locale, ".tsv, ".join(tables))
        clips += own
    return clips


def read_fleurs(root: str) -> list[Clip]:
    """As published (`CONFIG/SPLIT.tsv`), or as Lhotse lays it out (`metadata/CONFIG/SPLIT.tsv`)."""
    metadata = os.path.join(root, "metadata")
    clips = []
    for tables in subfolders(metadata if os.path.isdir(metadata) else root):
        language = os.path.basename(tables)
        for part in _PARTS:
            table = os.path.join(tables, f"{part}.tsv")
            rows = [fields for _, fields in _tab_rows(table)]
            if not rows or len(rows[0]) < 6 or not rows[0][1].endswith(".wav"):
                continue
            places = [os.path.join(root, language, *inner, part) for inner in ([], ["audio"])]
            folder = next(filter(os.path.isdir, places), None)
            if not folder:
                raise LrtoolsError(f"{table} has no audio; unpack {part}.tar.gz into {places[1]}")
            clips += [
                make_clip(os.path.join(folder, fields[1]), root, language, None, SPLIT_NAMES[part])
                for fields in rows
                if fields[1:]
            ]
    return clips
