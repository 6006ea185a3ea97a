"""The answers of `identify` as a table, TSV, JSON lines, RTTM or Audacity labels."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from lrtools.errors import LrtoolsError
from lrtools.formats.display import format_json
from lrtools.recogniser.decision import Identification, Segment

Answers = Sequence[Identification] | LrtoolsError

_LONGEST_PATH_COLUMN = 70


def _printable(text: str) -> str:
    """One line that any terminal takes, whatever bytes a file's name has."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _as_cell(text: str) -> str:
    """Text that a spreadsheet takes as text, not as a formula or a quotation."""
    return re.sub(r'^(?=[=+@"]|-.)', "'", _printable(text))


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
        self.form, self.timed = form, timed
        self._stems_repeat = len({Path(path).stem for path in paths}) < len(paths)
        self.top = top or (None if form == "json" else 3)
        self._path_width = min(max(4, *map(len, paths)), _LONGEST_PATH_COLUMN)
        self._language_width = max(len("none of these"), *map(len, languages))

    def header(self) -> list[str]:
        times = ["start", "end"] if self.timed else []
        if self.form == "tsv":
            return [
                "\t".join(
                    ["path", *times, "language", "probability", "speech_seconds", "status", "top"]
                )
            ]
        return (
            [self._table_line("path", times, "language", "speech", "probabilities")]
            if self.form == "table"
            else []
        )

    def _table_line(
        self, path: str, times: Sequence[str], language: str, speech: str, rest: str
    ) -> str:
        cells = [path.ljust(self._path_width), *(time.rjust(8) for time in times)]
        return _printable(
            "  ".join(
                [*cells, language.ljust(self._language_width), speech.rjust(8), rest]
            ).rstrip()
        )

    def _line(self, path: str, answer: Identification, error: str | None = None) -> str:
        status, ranked = (
            "error" if error else answer.status,
            dict(islice(answer.probabilities.items(), self.top)),
        )
        span = {"start": answer.start, "end": answer.end} if isinstance(answer, Segment) else {}
        times = [f"{time:.2f}" for time in span.values()] or [""] * (2 * self.timed)
        if self.form == "json":
            fields = {
                "path": path.encode(errors="replace").decode(),
                **span,
                "language": answer.language,
                "probabilities": ranked,
            }
            fields |= {"speech_seconds": answer.speech_seconds, "status": status}
            return format_json(fields | ({"error": _printable(error)} if error else {}))
        if self.form == "tsv":
            best = f"{next(iter(ranked.values())):.6f}" if ranked else ""
            top = " ".join(f"{name}={value:.6f}" for name, value in ranked.items())
            cells = [
                path,
                *times,
                answer.language or "",
                best,
                f"{answer.speech_seconds:.2f}",
                status,
                error or top,
            ]
            return "\t".join(map(_as_cell, cells))
        if self.form == "table":
            top = ", ".join(f"{name} {value:.2f}" for name, value in ranked.items())
            return self._table_line(
                path,
                times,
                answer.language or status,
                f"{answer.speech_seconds:.1f} s",
                error or top,
            )
        label, start, end = _printable(answer.language or "none"), span["start"], span["end"]
        if self.form == "audacity":
            return f"{start:.6f}\t{end:.6f}\t{label}"
        name, confidence = (
            _printable("_".join((path if self._stems_repeat else Path(path).stem).split())),
            max(ranked.values()),
        )
        times = [f"{start:.3f}", f"{end - start:.3f}"]
        return f"SPEAKER {name} 1 {' '.join(times)} <NA> <NA> {label} {confidence:.3f} <NA>"

    def lines(self, path: str, answers: Answers) -> list[str]:
        failed = isinstance(answers, LrtoolsError)
        if not isinstance(answers, LrtoolsError) and answers:
            return [self._line(path, answer) for answer in answers]
        if self.form in ("rttm", "audacity"):
            return []
        return [self._line(path, Identification(None, {}, 0.0), str(answers) if failed else None)]
