"""The trials that the calibration learns from: held-out entries, alone and joined into longer ones.

Some have passed through a random room, microphone, noise and codec. A model is used on other
sources than its own, so its confidence, and what length adds to that, must hold there too.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lrtools.corpora.pieces import NOMINAL_SECONDS
from lrtools.formats.record import Record
from lrtools.formats.scores import write_scores
from lrtools.scores.calibration.growth import fit_growth
from lrtools.scores.calibration.model import Calibration
from lrtools.settings.calibration import CalibrationSettings
from lrtools.stages.calibration import train_calibration
from lrtools.training.entries import Entry
from lrtools.training.held_out import HeldOut
from lrtools.training.work_dir import update_list

_CALIBRATED_PIECES = 100  # Per language. More would outweigh the changed copies.
_FORECAST_PIECES = 5000  # In all, where the languages are few
_CAUTION_SECONDS, _CAUTION = (4, 10), (0.93, 0.8)
_GROWTH_KEPT = 0.5
_JOINS_PER_SPEAKER = 3
_LONGEST_PART, _SHORTEST_JOIN = 0.6, 0.8  # As shares of the nominal duration


@dataclass(frozen=True)
class CalibrationTrials:
    first_entries: list[Entry]  # Each gives its trial's language, fold and speaker.
    classes: tuple[str, ...]
    scores: np.ndarray  # trials x classifiers x classes
    seconds: np.ndarray
    speech_seconds: np.ndarray
    num_windows: np.ndarray  # Above 1 for a join

    @property
    def is_piece(self) -> np.ndarray:
        """One whole piece, changed or not."""
        return (self.num_windows == 1) & np.array(list(map(_is_whole, self.first_entries)))

    @property
    def sets_scales(self) -> np.ndarray:
        ranks = np.array([entry.piece.rank for entry in self.first_entries])
        return (self.num_windows == 1) & (ranks < _CALIBRATED_PIECES)

    @property
    def window_seconds(self) -> np.ndarray:
        return self.speech_seconds / self.num_windows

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
    most = max(_CALIBRATED_PIECES, _FORECAST_PIECES // len(held_out.classes))
    rows = [
        row
        for row, entry in enumerate(held_out.entries)
        if entry.piece.rank < most and entry.is_calibrated_on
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
        num_windows=np.array([len(own) for own in members]),
    )


def calibrate(trials: CalibrationTrials, held_out: HeldOut, folder: Path) -> str:
    """Write single trials as `calibrate train` takes them, and return the calibration's path."""
    rows = np.flatnonzero(trials.sets_scales)
    entries = [trials.first_entries[row] for row in rows.tolist()]
    key = update_list(folder / "utt2lang", {one.key: one.language for one in entries})
    durations = update_list(folder / "utt2speech", {one.key: one.speech_seconds for one in entries})
    paths = []
    for column, lineage in enumerate(held_out.lineages):
        paths.append(str(folder / f"scores.{column + 1}.tsv"))
        scores = zip((one.key for one in entries), trials.scores[rows, column], strict=True)
        write_scores(paths[-1], trials.classes, scores, Record("train", None, lineage))
    output = str(folder / "final.cal")
    train_calibration(paths, key, output, CalibrationSettings(), durations_path=durations)
    return output


def with_caution(calibration: Calibration, fitted_growth: float) -> Calibration:
    """The calibration, made somewhat less sure, and more so for long speech.

    Changed copies still share their speakers' style and texts with the training speech. On real
    other sources, models were too sure by about these factors, and length earned them less.
    """
    assert calibration.knots is not None
    factors = np.interp(calibration.knots, _CAUTION_SECONDS, _CAUTION)[:, None]
    scales, offsets = factors * calibration.scales, factors * calibration.offsets
    return replace(calibration, scales=scales, offsets=offsets, growth=_GROWTH_KEPT * fitted_growth)


def growth_of_changed_speech(calibration: Calibration, trials: CalibrationTrials) -> float:
    """What several windows earn, as the joins of changed speech show it."""
    rows = (trials.num_windows > 1) & trials.column("is_changed")
    as_one_window = calibration.log_likelihoods(trials.scores[rows], trials.window_seconds[rows])
    return fit_growth(as_one_window, trials.labels[rows], trials.num_windows[rows])
