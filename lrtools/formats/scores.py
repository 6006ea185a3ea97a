"""Score tables: tab-separated text with one row per utterance and one column per language."""

import logging
import math
import re
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.column_names import COLUMN_NAMES, find_column, has_column
from lrtools.formats.files import AnyPath, is_stream
from lrtools.formats.lists import folded, read_text
from lrtools.formats.record import Lineage, Record, open_recorded_output, read_lineage
from lrtools.formats.text_table import TextTable, is_number, parse_numbers, parse_rows, parse_table
from lrtools.formats.trials import parse_named_trials, parse_trials

log = logging.getLogger(__name__)

# A spreadsheet would run such a name; a leading ' keeps it text.
_FORMULA = re.compile(r"'*([=+@]|-.*[(|!])")


def escape_formula(name: str) -> str:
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
                    "score them, or use files that belong together"
                )
            positions.append(np.array([position[name] for name in wanted], np.intp))
        return self.values[np.ix_(*positions)]


def _is_header(names: list[str]) -> bool:
    return has_column(names, "utterance") and len(list(filter(None, names))) > 1


def _aligned(cells: list[str], names: list[str]) -> list[str]:
    """A row's cells under the header's names, if it is spaced otherwise, or is a Kaldi vector."""
    words = [word for word in " ".join(cells).split() if word not in ("[", "]")]
    if len(words) == len(list(filter(None, names))) and all(map(is_number, words[1:])):
        in_order = iter(words)
        return [next(in_order) if name else "" for name in names]
    return cells + [""] * (len(names) - len(cells))


def _parse_matrix(
    table: TextTable, known: Collection[str], path: AnyPath
) -> tuple[list[str], list[str], np.ndarray]:
    """The utterances, languages and values of a table with a column per language."""
    names, key_column = table.names, find_column(table.names, "utterance") or 0
    rows = (
        (number, cells if len(cells) == len(names) and all(cells) else _aligned(cells, names))
        for number, cells in table.rows
    )
    first = next(rows, None)
    if first is None:
        raise LrtoolsError(f"{path} has no rows; check the command that made it")
    others = [column for column, name in enumerate(names) if name and column != key_column]
    others = [column for column in others if names[column].lower() not in COLUMN_NAMES["notes"]]
    # Any other column with no number in it is a note too; the first row tells which to watch.
    notes = [c for c in others if not is_number(first[1][c]) and folded(names[c]) not in known]
    columns = [column for column in others if column not in notes]

    def bad_row(number: int, cells: list[str], count: int) -> LrtoolsError:
        found = " ".join(cells[:key_column] + cells[key_column + 1 :]).strip()
        return LrtoolsError(
            f"{path}, line {number}: {cells[key_column] or 'the row'} needs an id and {count} "
            f"finite numbers, written as in -1.25, but has '{found[:80]}'; correct the row"
        )

    if not columns:
        raise bad_row(*first, len(others))
    key_and_numbers = itemgetter(key_column, *columns)
    line_of: dict[str, int] = {}
    values = array("d")
    for number, cells in chain([first], rows):
        if notes and any(is_number(cells[column]) for column in notes):
            raise bad_row(*first, len(others))
        key, *texts = key_and_numbers(cells)
        try:
            numbers = parse_numbers(texts)
        except ValueError:
            raise bad_row(number, cells, len(columns)) from None
        if not key or any(cells[len(names) :]) or not math.isfinite(sum(numbers)):
            raise bad_row(number, cells, len(columns))
        if line_of.setdefault(key, number) != number:
            raise LrtoolsError(f"{path}, line {number}: {key} has two rows; remove one")
        values.fromlist(numbers)
    if notes:
        unused = name_some(names[column] for column in notes)
        log.warning("%s: not using the column(s) %s, which hold no numbers", path, unused)
    languages = [_unescape(names[column]) for column in columns]
    return list(map(_unescape, line_of)), languages, np.reshape(values, (-1, len(columns)))


def read_scores(path: AnyPath, spellings: Iterable[str] = ()) -> Scores:
    """A table with a column per language, or Kaldi's or NIST's list with a line per trial.

    A language that differs from one of `spellings` only by case takes that spelling.
    """
    text = read_text(path)
    lineage = read_lineage(path, refuse_cut=not text.endswith("\n"))
    spelling_of = {folded(name): name for name in spellings}
    table = parse_table(text, path, _is_header)
    if table is None:
        utterances, names, values = parse_trials(parse_rows(text, path), spelling_of, path)
    elif has_column(table.names, "language") and has_column(table.names, "score"):
        utterances, names, values = parse_named_trials(table, path)
    else:
        utterances, names, values = _parse_matrix(table, spelling_of, path)
    languages = [spelling_of.get(folded(name), name) for name in names]
    if len(set(map(folded, languages))) < len(languages):
        raise LrtoolsError(f"{path} has two columns of scores for one language; remove one")
    return Scores(str(path), utterances, languages, values, lineage)


def write_scores(
    path: AnyPath, languages: Sequence[str], rows: Iterable[tuple[str, np.ndarray]], record: Record
) -> int:
    """Write the rows as they come, and return their number."""
    row_format = "%s" + "\t%.8g" * len(languages) + "\n"
    lines = (row_format % (escape_formula(key), *values.tolist()) for key, values in rows)
    # The reader of a pipe could not tell some rows from all, so there they wait for the last.
    ready = list(lines) if is_stream(path) else lines
    count = 0
    with open_recorded_output(path, record) as stream:
        stream.write("\t".join(["utt", *map(escape_formula, languages)]).encode() + b"\n")
        for line in ready:
            stream.write(line.encode())
            count += 1
    return count
