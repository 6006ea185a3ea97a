"""Text files, and Kaldi's lists of a key and a value a line."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.column_names import find_column, has_column
from lrtools.formats.files import AnyPath, open_input, open_output
from lrtools.formats.text_table import Row, TextTable, named_cells, parse_rows, parse_table

log = logging.getLogger(__name__)

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_LABEL_MEANINGS = ("language", "speaker", "group", "fold")


def decode_text(data: bytes, name: AnyPath) -> str:
    from charset_normalizer import from_bytes

    # Ids do not look like prose, so that test is turned off: the first encoding that fits wins.
    match = from_bytes(
        data,
        cp_isolation=list(_ENCODINGS),
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise LrtoolsError(f"{name} is not text; check the order of the files, or save it as UTF-8")
    if match.encoding != "utf_8":
        log.warning("%s is not UTF-8, so it is read as %s", name, _ENCODINGS[match.encoding])
    return str(match)


def read_text(path: AnyPath) -> str:
    with open_input(path) as stream:
        return decode_text(stream.read(), path)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    for number, line in enumerate(text.splitlines(), 1):
        if stripped := line.strip():
            yield number, stripped


def _listed_twice(name: AnyPath, number: int, key: str) -> LrtoolsError:
    return LrtoolsError(f"{name}, line {number}: {key} is listed twice; give each line its own id")


def parse_list(text: str, name: AnyPath, allow_empty: bool = False) -> dict[str, str]:
    """Each line's first word and the rest of it, in the order of the file."""
    values: dict[str, str] = {}
    for number, line in numbered_lines(text):
        key, *rest = line.split(None, 1)
        if not rest and not allow_empty:
            raise LrtoolsError(
                f"{name}, line {number}: expected an id and a value, separated by a space or tab, "
                f"but found '{line[:80]}'; correct or remove the line"
            )
        if key in values:
            raise _listed_twice(name, number, key)
        values[key] = rest[0] if rest else ""
    return values


def read_list(path: AnyPath, allow_empty: bool = False) -> dict[str, str]:
    """A list whose values may hold spaces, such as `wav.scp`."""
    return parse_list(read_text(path), path, allow_empty)


def _id_column(names: list[str]) -> int | None:
    # In other tables `id` is Indonesian, so it is not among the usual names.
    column = find_column(names, "utterance")
    return names.index("id") if column is None and "id" in names else column


def _is_label_header(names: list[str]) -> bool:
    has_label = any(has_column(names, meaning) for meaning in _LABEL_MEANINGS)
    return _id_column(names) is not None and (has_label or "segmentid" in names[:-1])


def _labelled_rows(table: TextTable, meaning: str | None, path: AnyPath) -> Iterator[Row]:
    """The id and the label in each row of a table that has a header."""
    names = [name.lower() for name in table.names]
    id_column = _id_column(names) or 0
    columns = {column for column, name in enumerate(names) if name and column != id_column}
    if len(columns) > 1:
        meanings = [meaning] if meaning else _LABEL_MEANINGS
        columns &= {find_column(names, one) for one in meanings}
    if len(columns) != 1:
        raise LrtoolsError(
            f"{path}, line {table.header_line}: it is not clear which column holds the "
            f"{meaning or 'label'}; keep only that column and the id"
        )
    id_name, label_name = names[id_column], names[columns.pop()]
    for number, row in named_cells(table, names, path):
        yield number, [row[id_name], row[label_name]]


def read_labels(path: AnyPath, meaning: str | None = None) -> dict[str, str]:
    """Each utterance's language, speaker, group or fold.

    The file has two columns, or a header, as NIST's keys do; `meaning` then chooses the column.
    """
    text = read_text(path)
    table = parse_table(text, path, _is_label_header)
    rows = _labelled_rows(table, meaning, path) if table else parse_rows(text, path)
    labels: dict[str, str] = {}
    for number, cells in rows:
        line = " ".join(cells)
        words = line.split()
        if len(words) != 2 or words[0] != cells[0]:
            raise LrtoolsError(
                f"{path}, line {number}: expected an id and a label of one word each, "
                f"but found {line[:80]!r}; correct or remove the line"
            )
        key, label = words
        if key in labels:
            raise _listed_twice(path, number, key)
        labels[key] = label
    return labels


def labels_of(utterances: Sequence[str], path: AnyPath, meaning: str | None = None) -> list[str]:
    """The label that a file gives each of these utterances."""
    labels = read_labels(path, meaning)
    if missing := [utterance for utterance in utterances if utterance not in labels]:
        raise LrtoolsError(f"{path} has no line for {name_some(missing)}; list every utterance")
    return [labels[utterance] for utterance in utterances]


def read_languages(path: AnyPath) -> dict[str, str]:
    """An `utt2lang` file, or a key."""
    languages = read_labels(path, "language")
    if not languages:
        raise LrtoolsError(f"{path} is empty; give each utterance a line with its language")
    require_distinct(set(languages.values()), path)
    return languages


def folded(language: str) -> str:
    return unicodedata.normalize("NFKC", language).casefold()


def require_distinct(languages: Iterable[str], name: AnyPath) -> None:
    """Refuse two spellings of what is surely one language."""
    spellings: dict[str, str] = {}
    for language in sorted(languages):
        if (other := spellings.setdefault(folded(language), language)) != language:
            raise LrtoolsError(f"{name} has both '{other}' and '{language}'; use one spelling")


def write_lines(path: AnyPath, lines: Iterable[str]) -> None:
    with open_output(path) as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


def format_list(values: Mapping[str, object]) -> bytes:
    # Code points sort as their UTF-8 bytes do, which is Kaldi's order.
    return "".join(f"{key} {values[key]}".rstrip() + "\n" for key in sorted(values)).encode()


def write_together(files: Mapping[Path, bytes]) -> None:
    """None of the files replaces an earlier one until all are written."""
    with ExitStack() as stack:
        for path, content in files.items():
            stream = stack.enter_context(open_output(path))
            stream.write(content)
            stream.flush()


def write_lists(lists: Mapping[Path, Mapping[str, object]]) -> None:
    write_together({path: format_list(values) for path, values in lists.items()})
