"""The one reader of tables that people make, in a spreadsheet or an editor."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import msgspec

from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath

Row = tuple[int, list[str]]
"""A line's number, from 1, and its cells."""

TAB, SPACE = "\t", " "
DELIMITERS = (TAB, ";", ",", SPACE)
_TOP_LINES = 20  # The header is among these.
_MOST_LINES_IN_A_CELL = 100
_NUMBERS = list[float]
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')


@dataclass(frozen=True)
class TextTable:
    header_line: int
    names: list[str]
    delimiter: str
    rows: Iterator[Row]


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves alone the other separators that a sentence may hold."""
    text = text.replace("\r\n", "\n")
    return text.split("\r" if text.count("\r") > text.count("\n") else "\n")


def _parse_record(lines: Iterable[str], delimiter: str) -> tuple[list[str], int]:
    """The cells of the first record, and the number of lines that it takes."""
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=delimiter != TAB)
    return next(reader), reader.line_num


def _quoted_cells(lines: Sequence[str], delimiter: str, width: int) -> tuple[list[str], int]:
    """The cells of a row that has quotes and starts at `lines[0]`, and its number of lines."""
    if delimiter == SPACE:
        return [quoted or plain for quoted, plain in _WORD.findall(lines[0])], 1
    if delimiter != TAB:
        return _parse_record(lines, delimiter)
    # Many TSV files do not quote, and a quote that opens a sentence must not swallow other cells.
    as_written = lines[0].split(TAB), 1
    try:
        cells, num_lines = _parse_record(lines, TAB)
    except csv.Error:
        return as_written
    swallows_cells = any(TAB in cell for cell in cells) and (num_lines > 1 or len(cells) < width)
    return as_written if swallows_cells else (cells, num_lines)


def split_rows(
    lines: Sequence[str], delimiter: str, name: AnyPath, first: int = 0, width: int = 0
) -> Iterator[Row]:
    """The rows that are not empty, from `lines[first]` on. `width` is the header's, if any."""
    separator = None if delimiter == SPACE else delimiter
    index = first
    while index < len(lines):
        line, num_lines = lines[index], 1
        if '"' in line:
            try:
                following = lines[index : index + _MOST_LINES_IN_A_CELL]
                cells, num_lines = _quoted_cells(following, delimiter, width)
            except csv.Error as error:
                raise LrtoolsError(f"{name}, line {index + 1}: {error}; check the quotes") from None
        else:
            cells = line.split(separator)
        if " " in line or not line.isascii() or num_lines > 1:  # Otherwise nothing is padded.
            cells = [cell.strip() for cell in cells]
        if any(cells):
            yield index + 1, cells
        index += num_lines


def _cells_of_line(line: str, delimiter: str) -> list[str]:
    """For a line that may be a title, or have another delimiter: its quotes need not pair up."""
    return [
        cell.strip().strip("\"'") for cell in line.split(None if delimiter == SPACE else delimiter)
    ]


def parse_table(
    text: str,
    name: AnyPath,
    is_header: Callable[[list[str]], bool],
    delimiters: Sequence[str] = DELIMITERS,
) -> TextTable | None:
    """The table under the line that `is_header` accepts, given its names in lower case.

    The header decides the delimiter. Lines above it are titles. None if there is no such line.
    """
    lines = split_lines(text)
    top = list(islice((index for index, line in enumerate(lines) if line.strip()), _TOP_LINES))
    for delimiter in delimiters:
        cells = [_cells_of_line(lines[index].lower(), delimiter) for index in top]
        candidates = [place for place, names in enumerate(cells) if is_header(names)]
        if not candidates:
            continue
        # A title may hold a column's name too, but only a header is as wide as the next row.
        fitting = [p for p in candidates if p + 1 < len(top) and len(cells[p]) == len(cells[p + 1])]
        header = top[(fitting or candidates)[0]]
        _, names = next(split_rows(lines, delimiter, name, header))
        rows = split_rows(lines, delimiter, name, header + 1, len(names))
        return TextTable(header + 1, names, delimiter, rows)
    return None


def parse_rows(text: str, name: AnyPath) -> Iterator[Row]:
    """The rows of a table of single words that has no header."""
    lines = split_lines(text)
    top = list(islice(filter(str.strip, lines), _TOP_LINES))
    for delimiter in ";,":
        # An id in a list with spaces may hold a comma, so some line must have no other separator.
        rows = [_cells_of_line(line, delimiter) for line in top]
        has_only_words = (any(row) and all(len(c.split()) < 2 for c in row) for row in rows)
        if all(len(row) > 1 for row in rows) and any(has_only_words):
            return split_rows(lines, delimiter, name)
    return split_rows(lines, SPACE, name)


def named_cells(
    table: TextTable, names: Sequence[str], path: AnyPath
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells under `names`. Missing last cells are empty."""
    for number, cells in table.rows:
        if any(cells[len(names) :]):
            raise LrtoolsError(
                f"{path}, line {number}: more fields than the header has; "
                f"put a value that holds {table.delimiter!r} in double quotes"
            )
        yield number, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))


def parse_number(cell: str) -> float:
    """With a decimal point or comma, and a hyphen or a true minus sign. Raises ValueError."""
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def parse_numbers(cells: Sequence[str]) -> list[float]:
    try:
        return msgspec.convert(cells, _NUMBERS, strict=False)  # Several times as fast as float()
    except msgspec.ValidationError:
        return list(map(parse_number, cells))


def is_number(cell: str) -> bool:
    try:
        parse_number(cell)
    except ValueError:
        return False
    return True
