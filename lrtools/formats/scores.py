"""Score tables: tab-separated text with a row an utterance and a column a language."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.files import AnyPath, is_stream
from lrtools.formats.lists import folded, numbered_lines, read_text
from lrtools.formats.record import Lineage, Record, open_recorded_output, read_lineage

# A spreadsheet would run such a name; a leading ' keeps it text.
_FORMULA = re.compile(r"'*([=+@]|-.*[(|!])")


def _escape(name: str) -> str:
    return f"'{name}" if _FORMULA.match(name) else name


def _unescape(name: str) -> str:
    return name[1:] if name.startswith("'") and _FORMULA.match(name) else name


@dataclass(frozen=True)
class Scores:
    name: str
    utterances: list[str]
    languages: list[str]
    values: np.ndarray  # utterances x languages; a row of zeros means no speech
    lineage: Lineage = field(default_factory=dict)

    def select(
        self, utterances: Sequence[str], languages: Sequence[str], wanted_by: AnyPath
    ) -> np.ndarray:
        """The values for these rows and columns, all of which must be there."""
        positions = []
        for kind, wanted, present in [
            ("row", utterances, self.utterances),
            ("column", languages, self.languages),
        ]:
            position = {name: index for index, name in enumerate(present)}
            if missing := [name for name in wanted if name not in position]:
                raise LrtoolsError(
                    f"{self.name} has no {kind} for {name_some(missing)}, which {wanted_by} has; "
                    "score them, remove any title line, or use files that belong together"
                )
            positions.append(np.array([position[name] for name in wanted], np.intp))
        return self.values[np.ix_(*positions)]


def _split_row(line: str, delimiter: str, key_column: int) -> tuple[str, str]:
    """The key and the numbers. A spreadsheet may quote cells, pad them, and add empty ones."""
    if '"' in line:
        line = "\t".join(next(csv.reader([line], delimiter=delimiter)))
    spaced = line if delimiter == "\t" else line.replace(delimiter, " ")
    cells = spaced.split(None, key_column + 1)
    key = _unescape(cells.pop(min(key_column, len(cells) - 1))) if cells else ""
    numbers = " ".join(cells)
    return key, numbers.replace(",", ".")  # A comma that is still there is a decimal one.


def _parse_rows(
    rows: Iterable[tuple[int, str, str]], width: int, path: AnyPath
) -> tuple[list[str], np.ndarray]:
    """The keys and values of rows that come as a line's number, its key and its numbers."""
    line_of: dict[str, int] = {}
    numbers = ""

    def bad_row(row: int, found: str) -> LrtoolsError:
        key = list(line_of)[row]
        return LrtoolsError(
            f"{path}, line {line_of[key]}: {key} needs {width} finite numbers, written as in "
            f"-1.25, but has '{' '.join(found.split())[:80]}'; correct the row"
        )

    def texts() -> Iterator[str]:
        nonlocal numbers
        yield "0 " * width  # loadtxt holds the other rows to the width of the first.
        for number, key, numbers in rows:
            if line_of.setdefault(key, number) != number:
                raise LrtoolsError(f"{path}, line {number}: {key} has two rows; remove one")
            yield numbers or "missing"

    try:
        values = np.loadtxt(texts(), comments=None, ndmin=2)[1:]
    except ValueError:  # It stops at the row that it cannot read.
        raise bad_row(-1, numbers) from None
    if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise bad_row(bad[0], " ".join(map(str, values[bad[0]])))
    if not line_of:
        raise LrtoolsError(f"{path} has no rows; check the command that made it")
    return list(line_of), values


def read_scores(path: AnyPath, spellings: Iterable[str] = ()) -> Scores:
    """A language that differs from one of `spellings` only by case takes that spelling."""
    text = read_text(path)
    lineage, lines = read_lineage(path, refuse_cut=not text.endswith("\n")), numbered_lines(text)
    number, header = next(lines, (1, ""))
    delimiter = next((mark for mark in "\t;," if mark in header), " ")
    names = [name.strip() for name in next(csv.reader([header], delimiter=delimiter), [])]
    names = [_unescape(name) for name in names if name]
    if len(names) < 2 or "utt" not in (lower := [name.lower() for name in names]):
        raise LrtoolsError(
            f"{path}, line {number}: expected the header 'utt' and the language names, separated "
            f"by tabs, but found '{header[:80]}'; start the file with that header"
        )
    del names[key_column := lower.index("utt")]
    spelt = {folded(name): name for name in spellings}
    languages = [spelt.get(folded(name), name) for name in names]
    if len(set(map(folded, languages))) < len(languages):
        raise LrtoolsError(f"{path}, line {number}: a language has two columns; remove one")
    rows = ((number, *_split_row(line, delimiter, key_column)) for number, line in lines)
    utterances, values = _parse_rows((row for row in rows if row[1]), len(languages), path)
    return Scores(str(path), utterances, languages, values, lineage)


def write_scores(
    path: AnyPath, languages: Sequence[str], rows: Iterable[tuple[str, np.ndarray]], record: Record
) -> int:
    """Write the rows as they come, and return their number."""
    row_format = "%s" + "\t%.8g" * len(languages) + "\n"
    lines = (row_format % (_escape(key), *values.tolist()) for key, values in rows)
    # The reader of a pipe could not tell some rows from all, so there they wait for the last.
    ready = list(lines) if is_stream(path) else lines
    count = 0
    with open_recorded_output(path, record) as stream:
        stream.write("\t".join(["utt", *map(_escape, languages)]).encode() + b"\n")
        for line in ready:
            stream.write(line.encode())
            count += 1
    return count
