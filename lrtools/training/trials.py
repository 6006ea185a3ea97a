"""The trials that the calibration learns from: held-out entries, alone and joined into longer ones.

Half of them have passed through a random room, microphone, noise and codec. A model is used on
other sources than its own, so its confidence, and what length adds to that, must hold there too.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lrtools.corpora.pieces import NOMINAL_SECONDS
from lrtools.formats.record import Record
from lrtools.formats.scores import write_scores
from lrtools.settings.calibration import CalibrationSettings
from lrtools.stages.calibration import train_calibration
from lrtools.training.entries import Entry
from lrtools.training.held_out import HeldOut
from lrtools.training.work_dir import update_list

_PIECES_PER_LANGUAGE = 200
_JOINS_PER_SPEAKER = 3
_LONGEST_PART, _SHORTEST_JOIN = 0.6, 0.8  # As shares of the nominal duration


@dataclass(frozen=True)
class CalibrationTrials:
    first_entries: list[Entry]  # Each gives its trial's language, fold and speaker.
    classes: tuple[str, ...]
    scores: np.ndarray  # trials x classifiers x classes
    seconds: np.ndarray
    speech_seconds: np.ndarray
    is_piece: np.ndarray  # One whole piece, changed or not

    def column(self, name: str) -> np.ndarray:
        return np.array([getattr(entry, name) for entry in self.first_entries])

    @property
    def labels(self) -> np.ndarray:
        return np.searchsorted(self.classes, self.column("language"))


def _is_whole(entry: Entry) -> bool:
    return entry.seconds == entry.piece.seconds


def _runs(rows: list[int], seconds: np.ndarray, nominal: float) -> Iterator[list[int]]:
    """Runs of short pieces that together last about `nominal` seconds."""
    run = []
    for row in rows:
        if seconds[row] < _LONGEST_PART * nominal:
            run.append(row)
        if seconds[run].sum() >= _SHORTEST_JOIN * nominal:
            yield run
            run = []


def _joins(entries: list[Entry], seconds: np.ndarray) -> list[list[int]]:
    by_speaker = defaultdict(list)
    for row, entry in enumerate(entries):
        if _is_whole(entry):
            by_speaker[entry.speaker, entry.language, entry.fold, entry.is_changed].append(row)
    return [
        run
        for rows in by_speaker.values()
        for nominal in NOMINAL_SECONDS[1:]
        for run in list(_runs(rows, seconds, nominal))[:_JOINS_PER_SPEAKER]
    ]


def make_trials(held_out: HeldOut) -> CalibrationTrials:
    """A join's score is the mean of its pieces', just as a long recording's is of its windows'."""
    rows = [
        row
        for row, entry in enumerate(held_out.entries)
        if entry.piece.rank < _PIECES_PER_LANGUAGE
        and (not entry.copy or entry.copy.is_calibrated_on)
    ]
    entries, scores = [held_out.entries[row] for row in rows], held_out.scores[rows]
    seconds = np.array([entry.seconds for entry in entries])
    speech = np.array([entry.speech_seconds for entry in entries])
    members = [[row] for row in range(len(entries))] + _joins(entries, seconds)
    return CalibrationTrials(
        first_entries=[entries[own[0]] for own in members],
        classes=held_out.classes,
        scores=np.array([np.average(scores[own], axis=0, weights=speech[own]) for own in members]),
        seconds=np.array([seconds[own].sum() for own in members]),
        speech_seconds=np.array([speech[own].sum() for own in members]),
        is_piece=np.array([len(own) == 1 and _is_whole(entries[own[0]]) for own in members]),
    )


def calibrate(trials: CalibrationTrials, held_out: HeldOut, folder: Path) -> str:
    """Write the trials as `calibrate train` takes them, and return the calibration's path."""
    keys = [f"trial{number:07d}" for number in range(len(trials.seconds))]
    key = update_list(folder / "utt2lang", dict(zip(keys, trials.column("language"), strict=True)))
    speech = dict(zip(keys, trials.speech_seconds.round(2), strict=True))
    durations = update_list(folder / "utt2speech", speech)
    paths = []
    for column, lineage in enumerate(held_out.lineages):
        paths.append(str(folder / f"scores.{column + 1}.tsv"))
        rows = zip(keys, trials.scores[:, column], strict=True)
        write_scores(paths[-1], trials.classes, rows, Record("train", None, lineage))
    output = str(folder / "final.cal")
    train_calibration(paths, key, output, CalibrationSettings(), durations_path=durations)
    return output
