"""The answers of `identify` as text: a table, TSV or JSON lines, or a format for segments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from lrtools.answers import annotations
from lrtools.answers.annotations import printable, seconds_by_language
from lrtools.answers.decision import Identification, Segment
from lrtools.answers.files import Result
from lrtools.answers.model import ModelContents
from lrtools.answers.options import AnswerOptions
from lrtools.report.display import format_json
from lrtools.utterance import Utterance

_LONGEST_PATH_COLUMN = 70
_NUMBER_WIDTH = 8
_DEFAULT_TOP = 3


def _tsv_line(cells: Sequence[str]) -> str:
    """Cells that a spreadsheet takes as text, not as a formula or a quotation."""
    return "\t".join(re.sub(r'^(?=[=+@"]|-.)', "'", printable(cell)) for cell in cells)


def _with_name(label: str, name: str | None) -> str:
    return f"{label} ({name})" if name else label


def _text(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


class AnswerFormat:
    """Formats the results of one recording at a time, so that they can be written as they come."""

    def __init__(
        self,
        form: str,
        top: int | None,
        options: AnswerOptions,
        utterances: Sequence[Utterance],
        model: ModelContents,
    ) -> None:
        self._form, self._options = form, options
        self.choices = {"format": form, "top": top}
        self._top = top or (None if form == "json" else _DEFAULT_TOP)
        self._channel_column = ["channel"] if options.each_channel else []
        self._time_columns = ["start", "end"] if options.segments else []
        self._rttm_names = annotations.rttm_names(utterances) if form == "rttm" else {}
        longest_path = max((len(utterance.key) for utterance in utterances), default=0)
        self._path_width = min(max(len("path"), longest_path), _LONGEST_PATH_COLUMN)
        labels = [_with_name(code, model.language_names.get(code)) for code in model.languages]
        self._language_width = max(len("none of these"), *map(len, labels))

    def header(self) -> str:
        place = [*self._channel_column, *self._time_columns]
        if self._form == "table":
            return _text([self._align("path", place, "language", "speech", "probabilities")])
        if self._form == "tsv":
            names = ["language", "probability", "speech_seconds", "status", "top"]
            return _text([_tsv_line(["path", *place, *names])])
        if self._form == "totals":
            names = ["language", "seconds", "share"]
            return _text([_tsv_line(["path", *self._channel_column, *names])])
        return ""

    def text(self, results: Sequence[Result]) -> str:
        each_channel = self._options.each_channel
        if self._form == "rttm":
            return _text(annotations.rttm(results, each_channel, self._rttm_names))
        if whole_file := annotations.FORMATS_OF_ONE_RECORDING.get(self._form):
            return _text(whole_file(results, each_channel))
        lines_of = {
            "table": self._table,
            "tsv": self._tsv,
            "json": self._json,
            "totals": self._totals,
        }[self._form]
        return _text([line for result in results for line in lines_of(result)])

    def _answers(self, result: Result) -> Iterator[Identification]:
        """With only their most probable languages."""
        for answer in result.answers:
            top = dict(islice(answer.probabilities.items(), self._top))
            yield replace(answer, probabilities=top)

    def _channel(self, result: Result) -> list[str]:
        if not self._channel_column:
            return []
        return ["" if result.utterance.channel is None else str(result.utterance.channel)]

    def _place(self, result: Result, answer: Identification) -> list[str]:
        if isinstance(answer, Segment):
            return [*self._channel(result), f"{answer.start:.2f}", f"{answer.end:.2f}"]
        return self._channel(result) + [""] * len(self._time_columns)

    def _align(self, path: str, place: list[str], language: str, speech: str, rest: str) -> str:
        cells = [path.ljust(self._path_width), *(cell.rjust(_NUMBER_WIDTH) for cell in place)]
        cells += [language.ljust(self._language_width), speech.rjust(_NUMBER_WIDTH), rest]
        return printable("  ".join(cells).rstrip())

    def _table(self, result: Result) -> Iterator[str]:
        path = result.utterance.key
        for answer in self._answers(result):
            top = ", ".join(f"{name} {value:.2f}" for name, value in answer.probabilities.items())
            language = _with_name(answer.language or answer.status, answer.name)
            place, speech = self._place(result, answer), f"{answer.speech_seconds:.1f} s"
            yield self._align(path, place, language, speech, answer.error or top)
        if result.segments:
            place = [*self._channel(result), "", ""]
            yield self._align(path, place, "total", "", annotations.totals_text(result.segments))

    def _tsv(self, result: Result) -> Iterator[str]:
        for answer in self._answers(result):
            ranked = answer.probabilities
            best = f"{max(ranked.values()):.6f}" if ranked else ""
            top = " ".join(f"{name}={value:.6f}" for name, value in ranked.items())
            cells = [result.utterance.key, *self._place(result, answer), answer.language or ""]
            cells += [best, f"{answer.speech_seconds:.2f}", answer.status, answer.error or top]
            yield _tsv_line(cells)

    def _json(self, result: Result) -> Iterator[str]:
        channel = {"channel": result.utterance.channel} if self._channel_column else {}
        for answer in self._answers(result):
            yield format_json(answer.to_dict() | channel)

    def _totals(self, result: Result) -> Iterator[str]:
        place = [result.utterance.key, *self._channel(result)]
        totals = seconds_by_language(result.segments)
        for language, seconds in totals.items():
            share = seconds / sum(totals.values())
            yield _tsv_line([*place, language, f"{seconds:.2f}", f"{share:.3f}"])
        if not totals:
            yield _tsv_line([*place, result.answers[0].status, "", ""])
