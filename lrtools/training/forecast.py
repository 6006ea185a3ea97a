"""The error to expect, from scores that neither the classifiers nor the calibration have seen."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from lrtools.corpora.pieces import NOMINAL_SECONDS, nominal_duration
from lrtools.errors import name_some
from lrtools.metrics.bootstrap import intervals, resample
from lrtools.metrics.detection import Trials
from lrtools.metrics.shares import threshold_figures
from lrtools.metrics.summary import Figures
from lrtools.runtime.threads import ordered_map
from lrtools.scores.calibration.duration import fit_by_duration
from lrtools.scores.calibration.growth import window_gain
from lrtools.scores.calibration.llr import detection_llrs
from lrtools.scores.calibration.regression import flat_prior_weights
from lrtools.training.entries import Entry
from lrtools.training.trials import CalibrationTrials, with_caution

MIN_SPEAKERS = 5
_SHARE_WITH_SPEAKERS = 0.9
_MIN_TRIALS = 30
_TIE_BREAKER = 1e-9
_MIN_SHARE_OF_LANGUAGES = 0.8


def _why_unknown(entries: Sequence[Entry], languages: Sequence[str]) -> str | None:
    by_language = defaultdict(list)
    for entry in entries:
        by_language[entry.language].append(entry)
    named = [np.mean([bool(e.piece.clip.speaker) for e in by_language[n]]) for n in languages]
    if min(named) < _SHARE_WITH_SPEAKERS:
        return (
            "the corpus does not name its speakers, so held-out clips may share voices with the "
            "training clips, and the probabilities may be too sure. Name them with "
            "language/speaker/file folders or a speaker column"
        )
    counts = {name: len({entry.speaker for entry in by_language[name]}) for name in languages}
    if scarce := [f"{name} ({count})" for name, count in counts.items() if count < MIN_SPEAKERS]:
        return f"too few speakers; each language needs {MIN_SPEAKERS}: {name_some(scarce)}"
    return None


def _cross_validated(trials: CalibrationTrials, growth: float) -> np.ndarray:
    """Each trial's log-likelihoods, from a calibration that did not see its fold."""
    labels, folds, seconds = trials.labels, trials.column("fold"), trials.window_seconds
    sets_scales = trials.sets_scales

    def of_fold(unseen: np.ndarray) -> np.ndarray:
        seen = sets_scales & ~unseen
        fitted = fit_by_duration(trials.scores[seen], labels[seen], seconds[seen], trials.classes)
        cautious = with_caution(fitted, growth)
        gains = window_gain(trials.num_windows[unseen], cautious.growth)
        return gains[:, None] * cautious.log_likelihoods(trials.scores[unseen], seconds[unseen])

    result = np.zeros((len(labels), len(trials.classes)))
    masks = [folds == fold for fold in np.unique(folds)]
    for unseen, log_likelihoods in zip(masks, ordered_map(of_fold, masks), strict=True):
        result[unseen] = log_likelihoods
    return result


def forecast(
    trials: CalibrationTrials, languages: Sequence[str], growth: float, seed: int
) -> Figures:
    """Closed-set figures, with each language counting equally however much of it there is."""
    if reason := _why_unknown(trials.first_entries, languages):
        return {"unknown": reason}
    in_set = np.isin(trials.column("language"), languages)
    labels = np.searchsorted(languages, trials.column("language"))
    llrs = detection_llrs(_cross_validated(trials, growth)[:, np.isin(trials.classes, languages)])
    # Scores that know nothing are calibrated to ties. A user then gets chance, and not no answer.
    llrs += _TIE_BREAKER * np.random.default_rng(seed).standard_normal(llrs.shape)
    speakers, is_changed = trials.column("speaker"), trials.column("is_changed")

    def figures(rows: np.ndarray) -> Figures:
        own, weights = Trials(llrs[rows], labels[rows]), flat_prior_weights(labels[rows])
        draws = resample([own], speakers[rows], seed, base_weights=weights)[0]
        probabilities = np.exp(own.log_posteriors)
        return {
            "utterances": len(weights),
            **own.summary(weights),
            "intervals": intervals(draws),
            "thresholds": threshold_figures(probabilities, labels[rows], speakers[rows], weights),
        }

    def figures_if_enough(rows: np.ndarray) -> Figures:
        covered = len(set(labels[rows])) >= max(2, _MIN_SHARE_OF_LANGUAGES * len(languages))
        is_enough = covered and rows.sum() >= _MIN_TRIALS
        return figures(rows) if is_enough else {"utterances": int(rows.sum())}

    clean = in_set & ~is_changed
    nominals = np.array([nominal_duration(seconds) for seconds in trials.seconds])
    return figures(clean & trials.is_piece) | {
        "groups": {str(n): figures_if_enough(clean & (nominals == n)) for n in NOMINAL_SECONDS},
        "changed": figures_if_enough(in_set & is_changed & trials.is_piece),
    }
