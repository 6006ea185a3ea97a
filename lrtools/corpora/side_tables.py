"""Tables that lie beside the audio, and may give it other labels or splits than its folders do."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from lrtools.audio.find import FolderScan
from lrtools.corpora.clip import SPLIT_NAMES, Clip, name_words, split_named_in, tidy_label
from lrtools.corpora.manifest import locate, parse_manifest
from lrtools.errors import LrtoolsError
from lrtools.formats.column_names import has_column
from lrtools.formats.files import open_input
from lrtools.formats.lists import folded, read_text
from lrtools.formats.text_table import split_lines

_TEXT_SUFFIXES = {".csv", ".tsv", ".jsonl", ".json", ".txt", ".lst", ".list", ""}
_UNREADABLE_SUFFIXES = {".parquet", ".xlsx", ".xls", ".ods"}
_LABEL_WORDS = {"label", "labels", "lang", "language", "languages"}
_TABLE_WORDS = {"manifest", "metadata", "split", "splits", *_LABEL_WORDS}
_PEEK_BYTES = 1 << 14
_SEPARATORS = re.compile(r'[\s,;|"]+')


def peek(path: str) -> str:
    """The ASCII characters at the start of a file, in any encoding: enough to see its header."""
    with open_input(path) as stream:
        return stream.read(_PEEK_BYTES).replace(b"\0", b"").decode("ascii", "ignore")


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def find_tables(scan: FolderScan) -> list[str]:
    """The files that may be tables. One with the name of an audio file is its transcript."""
    recordings = {os.path.splitext(path)[0] for path in scan.audio}
    tables = []
    for path in scan.others:
        base, suffix = os.path.splitext(path)
        has_suffix = suffix.lower() in _TEXT_SUFFIXES | _UNREADABLE_SUFFIXES
        if has_suffix and base not in recordings and os.path.isfile(path):
            tables.append(path)
    return tables


def has_columns(path: str, *meanings: str) -> bool:
    """Whether some line near the top names all of these columns."""
    for line in split_lines(peek(path))[:20]:
        is_json = line.lstrip().startswith("{")
        names = re.findall(r'"(\w+)"\s*:', line) if is_json else re.split(r"[\t,;]", line)
        names = [name.strip(" \"'") for name in names]
        if all(has_column(names, meaning) for meaning in meanings):
            return True
    return False


def _claims(table: str) -> Iterator[tuple[str, set[str], str | None]]:
    """What a table says: a file as it is written there, its possible languages, and its split."""
    split_in_name = split_named_in(stem(table))
    if has_columns(table, "path", "language") or has_columns(table, "path", "split"):
        for _, row in parse_manifest(read_text(table), table, ["path"]) or []:
            languages = {row["language"]} if row.get("language") else set()
            split = SPLIT_NAMES.get(row.get("split", "").lower(), split_in_name)
            yield row["path"], languages, split
        return
    # With no header, its name must tell that it is no transcript.
    words_in_name = set(name_words(stem(table)))
    has_labels = bool(words_in_name & _LABEL_WORDS)
    if not (split_in_name or has_labels or words_in_name & {"split", "splits"}):
        return
    for line in split_lines(read_text(table)):
        words = [word for word in _SEPARATORS.split(line) if word]
        if not words:
            continue
        written = next((word for word in words if re.search(r"\.[a-zA-Z]\w+$", word)), words[0])
        others = set(words) - {written}
        splits = (SPLIT_NAMES[word] for word in sorted(others) if word in SPLIT_NAMES)
        yield written, others if has_labels else set(), split_in_name or next(splits, None)


def _agrees(clip: Clip, languages: set[str], split: str | None) -> bool:
    names = {folded(tidy_label(language)) for language in languages}
    has_language = not names or folded(tidy_label(clip.language)) in names
    return has_language and split in (None, clip.split)


def _clip_finder(clips: Sequence[Clip]) -> Callable[[str, str], list[Clip]]:
    by_stem = defaultdict(list)
    for clip in clips:
        by_stem[stem(clip.path)].append(clip)

    def clips_meant(written: str, table: str) -> list[Clip]:
        """The clip at that path, or else all with that file name."""
        alike = by_stem.get(stem(written.replace("\\", "/")), [])
        path = locate(written, os.path.dirname(table)) if len(alike) > 1 else None
        return [clip for clip in alike if clip.path == path] or alike

    return clips_meant


def refuse_contrary_tables(tables: Sequence[str], clips: Sequence[Clip], layout: str) -> None:
    """Refuse a table that gives any of the clips another language or split than it has."""
    clips_meant = _clip_finder(clips if tables else [])
    for table in tables:
        base, suffix = os.path.splitext(table)
        if split_named_in(stem(table)) and os.path.isdir(base):
            continue  # As in CommonLanguage, `test.csv` describes `test/`.
        if suffix.lower() in _UNREADABLE_SUFFIXES:
            if set(name_words(stem(table))) & (_TABLE_WORDS | SPLIT_NAMES.keys()):
                raise LrtoolsError(
                    f"{table} may give labels or splits, but cannot be read; save it as CSV and "
                    "give that as the corpus, or move it away"
                )
            continue
        for written, languages, split in _claims(table):
            meant = clips_meant(written, table)
            if meant and not any(_agrees(clip, languages, split) for clip in meant):
                raise LrtoolsError(
                    f"{table} gives {written} another language or split than it has in {layout}; "
                    "give a manifest with the columns path, language and split as the corpus, "
                    "or move that table away"
                )
