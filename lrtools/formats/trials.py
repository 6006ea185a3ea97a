"""Scores with a line per trial, as Kaldi and NIST write them."""

import logging
import math
import re
from array import array
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.column_names import find_column
from lrtools.formats.files import AnyPath
from lrtools.formats.lists import folded
from lrtools.formats.text_table import Row, TextTable, is_number, parse_number

log = logging.getLogger(__name__)

Matrix = tuple[list[str], list[str], np.ndarray]
"""Utterances, languages, and their scores as utterances x languages."""

_CONDITION = re.compile(r"(?i)(closed|open)[-_]set")
_KALDI_TRUTHS: tuple[list[str], ...] = ([], ["target"], ["nontarget"])


@dataclass(frozen=True)
class _Columns:
    language: int
    utterance: int
    score: int
    decision: int | None = None


def _find_columns(number: int, cells: list[str], path: AnyPath) -> _Columns:
    """The form of the first line."""
    for start in (0, 1):  # NIST: [test] language condition segment decision score [truth]
        if len(cells) >= start + 5 and _CONDITION.fullmatch(cells[start + 1]):
            return _Columns(start, start + 2, start + 4, decision=start + 3)
    # Kaldi: language utterance score [truth]
    if len(cells) >= 3 and is_number(cells[2]) and cells[3:] in _KALDI_TRUTHS:
        return _Columns(0, 1, 2)
    raise LrtoolsError(
        f"{path}, line {number}: expected the header 'utt' and the language names, or a trial as "
        f"in 'deu utt1 -1.25', but found '{' '.join(cells)[:80]}'; start the file with that header"
    )


def _gather(rows: Iterable[Row], columns: _Columns, path: AnyPath) -> Matrix:
    utterances: dict[str, int] = {}
    languages: dict[str, int] = {}
    lines, row_of, column_of, scores = array("q"), array("q"), array("q"), array("d")
    num_contrary = 0
    for number, cells in rows:
        try:
            utterance, language = cells[columns.utterance], cells[columns.language]
            score = parse_number(cells[columns.score])
        except (IndexError, ValueError):
            score = math.nan
        if not math.isfinite(score):
            raise LrtoolsError(
                f"{path}, line {number}: expected a trial with a finite score, but found "
                f"'{' '.join(cells)[:80]}'; correct the line"
            )
        if columns.decision and score:
            num_contrary += (cells[columns.decision].lower() == "t") != (score > 0)
        lines.append(number)
        row_of.append(utterances.setdefault(utterance, len(utterances)))
        column_of.append(languages.setdefault(language, len(languages)))
        scores.append(score)
    if not scores:
        raise LrtoolsError(f"{path} has no rows; check the command that made it")

    places = np.asarray(row_of) * len(languages) + np.asarray(column_of)
    order = np.argsort(places, kind="stable")
    if len(repeats := order[1:][np.diff(places[order]) == 0]):
        raise LrtoolsError(
            f"{path}, line {lines[repeats.min()]}: this trial has a score already; "
            "keep one score for it, and one test and condition in the file"
        )
    if len(places) < len(utterances) * len(languages):
        gaps = np.flatnonzero(places[order] != np.arange(len(places)))
        row, column = divmod(int(gaps[0]) if len(gaps) else len(places), len(languages))
        raise LrtoolsError(
            f"{path} has no trial of {list(utterances)[row]} and {list(languages)[column]}; score "
            "every utterance for every language, or start a table with the header 'utt'"
        )
    if num_contrary:
        message = "%s: %d decision(s) differ from the sign of their score; only the scores are used"
        log.warning(message, path, num_contrary)
    return list(utterances), list(languages), np.asarray(scores)[order].reshape(-1, len(languages))


def parse_trials(rows: Iterator[Row], known: Collection[str], path: AnyPath) -> Matrix:
    """Trials with no header. `known` holds the folded names of languages that are expected."""
    number, cells = next(rows, (1, []))
    columns = _find_columns(number, cells, path)
    utterances, languages, scores = _gather(chain([(number, cells)], rows), columns, path)
    if columns.decision:
        return utterances, languages, scores

    def likeness_to_languages(names: list[str]) -> tuple[int, int]:
        return sum(folded(name) in known for name in names), -len(names)

    # Kaldi's recipes put the language first or second.
    if likeness_to_languages(utterances) > likeness_to_languages(languages):
        return languages, utterances, scores.T
    return utterances, languages, scores


def parse_named_trials(table: TextTable, path: AnyPath) -> Matrix:
    """Trials under a header that names the utterance, the language and the score."""
    language, utterance, score = (
        find_column(table.names, meaning) or 0 for meaning in ("language", "utterance", "score")
    )
    return _gather(table.rows, _Columns(language, utterance, score), path)
