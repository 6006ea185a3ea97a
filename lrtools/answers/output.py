"""The answers of `identify` as a table, TSV, JSON lines, RTTM or Audacity labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lrtools.answers.decision import Identification, Segment
from lrtools.errors import LrtoolsError
from lrtools.report.display import format_json

Answers = Sequence[Identification] | LrtoolsError

_LONGEST_PATH_COLUMN = 70
_NO_SPEECH = Identification(None, {}, 0.0)


def _printable(text: str) -> str:
    """One line that any terminal takes, whatever bytes a file's name has."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _as_cell(text: str) -> str:
    """Text that a spreadsheet takes as text, not as a formula or a quotation."""
    return re.sub(r'^(?=[=+@"]|-.)', "'", _printable(text))


@dataclass(frozen=True)
class _Row:
    path: str
    span: dict[str, float]  # A segment's start and end
    language: str | None
    probabilities: dict[str, float]
    speech_seconds: float
    status: str
    error: str | None


class AnswerWriter:
    """Formats the answers for one file at a time, so that they can be printed as they come."""

    def __init__(
        self,
        form: str,
        top: int | None,
        timed: bool,
        paths: Sequence[str],
        languages: Sequence[str],
    ) -> None:
        self._form = form
        self._top = top or (None if form == "json" else 3)
        self._time_columns = ["start", "end"] if timed else []
        self._stems_repeat = len({Path(path).stem for path in paths}) < len(paths)
        self._path_width = min(max(len("path"), *map(len, paths)), _LONGEST_PATH_COLUMN)
        self._language_width = max(len("none of these"), *map(len, languages))

    def header(self) -> list[str]:
        if self._form == "table":
            return [self._align("path", self._time_columns, "language", "speech", "probabilities")]
        names = ["language", "probability", "speech_seconds", "status", "top"]
        return ["\t".join(["path", *self._time_columns, *names])] if self._form == "tsv" else []

    def lines(self, path: str, answers: Answers) -> list[str]:
        found, error = ([], str(answers)) if isinstance(answers, LrtoolsError) else (answers, None)
        if not found and self._form not in ("rttm", "audacity"):
            found = [_NO_SPEECH]
        format_row = {
            "table": self._table,
            "tsv": self._tsv,
            "json": self._json,
            "rttm": self._rttm,
            "audacity": self._audacity,
        }[self._form]
        return [format_row(self._row(path, answer, error)) for answer in found]

    def _row(self, path: str, answer: Identification, error: str | None) -> _Row:
        span = {"start": answer.start, "end": answer.end} if isinstance(answer, Segment) else {}
        ranked = dict(islice(answer.probabilities.items(), self._top))
        status = "error" if error else answer.status
        return _Row(path, span, answer.language, ranked, answer.speech_seconds, status, error)

    def _times(self, row: _Row) -> list[str]:
        return [f"{row.span[name]:.2f}" if row.span else "" for name in self._time_columns]

    def _align(self, path: str, times: list[str], language: str, speech: str, rest: str) -> str:
        cells = [path.ljust(self._path_width), *(time.rjust(8) for time in times)]
        cells += [language.ljust(self._language_width), speech.rjust(8), rest]
        return _printable("  ".join(cells).rstrip())

    def _table(self, row: _Row) -> str:
        top = ", ".join(f"{name} {value:.2f}" for name, value in row.probabilities.items())
        answer, speech = row.language or row.status, f"{row.speech_seconds:.1f} s"
        return self._align(row.path, self._times(row), answer, speech, row.error or top)

    def _tsv(self, row: _Row) -> str:
        best = f"{max(row.probabilities.values()):.6f}" if row.probabilities else ""
        top = " ".join(f"{name}={value:.6f}" for name, value in row.probabilities.items())
        cells = [row.path, *self._times(row), row.language or "", best]
        cells += [f"{row.speech_seconds:.2f}", row.status, row.error or top]
        return "\t".join(map(_as_cell, cells))

    def _json(self, row: _Row) -> str:
        fields = {
            "path": row.path.encode(errors="replace").decode(),
            **row.span,
            "language": row.language,
            "probabilities": row.probabilities,
            "speech_seconds": row.speech_seconds,
            "status": row.status,
        }
        return format_json(fields | ({"error": _printable(row.error)} if row.error else {}))

    def _rttm(self, row: _Row) -> str:
        name = "_".join((row.path if self._stems_repeat else Path(row.path).stem).split())
        times = f"{row.span['start']:.3f} {row.span['end'] - row.span['start']:.3f}"
        answer = f"{row.language or 'none'} {max(row.probabilities.values()):.3f}"
        return _printable(f"SPEAKER {name} 1 {times} <NA> <NA> {answer} <NA>")

    def _audacity(self, row: _Row) -> str:
        label = _printable(row.language or "none")
        return f"{row.span['start']:.6f}\t{row.span['end']:.6f}\t{label}"
