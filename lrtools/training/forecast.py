"""Calibrating on the held-out scores, and foreseeing the error from scores unseen by that too."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from lrtools.corpora.pieces import NOMINAL_SECONDS, nominal_duration
from lrtools.errors import name_some
from lrtools.metrics.bootstrap import intervals, resample
from lrtools.metrics.detection import Trials
from lrtools.metrics.summary import Figures
from lrtools.runtime.threads import ordered_map
from lrtools.scores.calibration.duration import DurationFusion, fit_duration_fusion
from lrtools.scores.calibration.llr import detection_llrs
from lrtools.scores.calibration.regression import flat_prior_weights
from lrtools.training.rows import Rows

MIN_SPEAKERS = 5
_SHARE_WITH_SPEAKERS = 0.9
_JOINS_A_SPEAKER = 3
_MIN_TRIALS = 30
_MIN_SHARE_OF_LANGUAGES = 0.8


class _Trials(NamedTuple):
    scores: np.ndarray
    speech_seconds: np.ndarray
    seconds: np.ndarray
    rows: np.ndarray  # The row that gives each its label, fold and voice
    is_piece: np.ndarray


def _joins(rows: Rows) -> list[list[int]]:
    """Runs of one speaker's short pieces that together last about 10 or 30 s."""
    by_voice = defaultdict(list)
    for row in np.flatnonzero(rows.is_whole).tolist():
        by_voice[rows.voices[row], rows.labels[row], rows.folds[row]].append(row)
    joins = []
    for own in by_voice.values():
        for nominal in NOMINAL_SECONDS[1:]:
            runs: list[list[int]] = [[]]
            for row in (row for row in own if rows.seconds[row] < 0.6 * nominal):
                runs[-1].append(row)
                if rows.seconds[runs[-1]].sum() >= 0.8 * nominal:
                    runs.append([])
            joins += runs[:-1][:_JOINS_A_SPEAKER]
    return joins


def _trials(rows: Rows, held_out: np.ndarray) -> _Trials:
    """A join's score is the mean of its pieces', just as a long recording's is of its windows'."""
    singles = [[row] for row in np.flatnonzero(~rows.is_augmented).tolist()]
    members = singles + _joins(rows)
    return _Trials(
        np.array([np.average(held_out[own], 0, rows.speech_seconds[own]) for own in members]),
        np.array([rows.speech_seconds[own].sum() for own in members]),
        np.array([rows.seconds[own].sum() for own in members]),
        np.array([own[0] for own in members]),
        np.array([len(own) == 1 and rows.is_whole[own[0]] for own in members]),
    )


def _figures(llrs: np.ndarray, labels: np.ndarray, voices: np.ndarray, seed: int) -> Figures:
    """With each language counting equally, however much of it the corpus has."""
    trials, weights = Trials(llrs, labels), flat_prior_weights(labels)
    draws = resample([trials], voices, seed, base_weights=weights)[0]
    return {"utterances": len(labels), **trials.summary(weights), "intervals": intervals(draws)}


def _why_unknown(rows: Rows, languages: tuple[str, ...]) -> str | None:
    members = [rows.labels == label for label in range(len(languages))]
    if min(rows.has_speaker[own].mean() for own in members) < _SHARE_WITH_SPEAKERS:
        return (
            "the corpus does not name its speakers, so held-out clips may share voices with the "
            "training clips, and the probabilities may be too sure. Name them with "
            "language/speaker/file folders or a speaker column"
        )
    counts = zip(languages, [len(set(rows.voices[own])) for own in members], strict=True)
    if scarce := [f"{name} ({count})" for name, count in counts if count < MIN_SPEAKERS]:
        return f"too few speakers, {MIN_SPEAKERS} a language being the least: {name_some(scarce)}"
    return None


def calibrate_and_forecast(
    rows: Rows, held_out: np.ndarray, languages: tuple[str, ...], seed: int
) -> tuple[DurationFusion, Figures]:
    trials = _trials(rows, held_out)
    labels, folds = rows.labels[trials.rows], rows.folds[trials.rows]
    voices = rows.voices[trials.rows]

    def fit(used: np.ndarray) -> DurationFusion:
        return fit_duration_fusion(trials.scores[used], labels[used], trials.speech_seconds[used])

    reason = _why_unknown(rows, languages)
    left_out = [] if reason else [folds == fold for fold in np.unique(folds)]
    calibration, *without = ordered_map(fit, [folds >= 0, *(~own for own in left_out)])
    if reason:
        return calibration, {"unknown": reason}

    unseen = np.zeros((len(labels), len(rows.classes)))
    for own, fusion in zip(left_out, without, strict=True):
        unseen[own] = fusion.log_likelihoods(trials.scores[own], trials.speech_seconds[own])
    llrs, in_set = detection_llrs(unseen[:, : len(languages)]), labels < len(languages)
    nominals = np.array([nominal_duration(seconds) for seconds in trials.seconds])
    groups = {}
    for nominal in NOMINAL_SECONDS:
        own = in_set & (nominals == nominal)
        covered = len(set(labels[own])) >= max(2, _MIN_SHARE_OF_LANGUAGES * len(languages))
        if covered and own.sum() >= _MIN_TRIALS:
            groups[str(nominal)] = _figures(llrs[own], labels[own], voices[own], seed)
        else:
            groups[str(nominal)] = {"utterances": int(own.sum())}
    own = in_set & trials.is_piece
    return calibration, _figures(llrs[own], labels[own], voices[own], seed) | {"groups": groups}
