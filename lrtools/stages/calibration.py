"""Score files to a calibration, and through it to detection LLRs."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.lists import labels_of, read_languages
from lrtools.formats.model_file import Stored, read_model, write_model
from lrtools.formats.record import Record, require_same_lineage
from lrtools.formats.scores import Scores, read_scores, write_scores
from lrtools.formats.text_table import is_number, parse_number
from lrtools.scores.calibration.back_end import fit_calibration, split_into_folds
from lrtools.scores.calibration.duration import fit_by_duration
from lrtools.scores.calibration.llr import detection_llrs
from lrtools.scores.calibration.model import Calibration
from lrtools.settings.calibration import CalibrationSettings

log = logging.getLogger(__name__)

KIND = "calibration"
_ADD_SOME = "add some to the development set"
LOG_LIKELIHOODS = {"values": "log-likelihoods"}  # The settings in the record of such a table


class DevelopmentSet(NamedTuple):
    """The utterances that have speech and a language with a score column."""

    languages: list[str]
    utterances: list[str]
    scores: np.ndarray  # utterances x systems x languages
    labels: np.ndarray


def read_calibration(path: str) -> Stored[Calibration]:
    return read_model(path, KIND, Calibration)


def _stack(
    systems: Sequence[Scores], utterances: Sequence[str], languages: Sequence[str], wanted_by: str
) -> np.ndarray:
    """Utterances x systems x languages, joined by name."""
    for system in systems:
        if extra := sorted(set(system.languages) - set(languages)):
            raise LrtoolsError(
                f"{system.name} has a column for {name_some(extra)}, which the other files lack; "
                "use systems and a calibration that were trained on the same languages"
            )
    return np.stack([system.select(utterances, languages, wanted_by) for system in systems], axis=1)


def _require_all(languages: Sequence[str], labels: np.ndarray, place: str, remedy: str) -> None:
    if absent := [name for index, name in enumerate(languages) if index not in labels]:
        raise LrtoolsError(f"{place} has no utterance with speech in {name_some(absent)}; {remedy}")


def _read_seconds(utterances: Sequence[str], scores: np.ndarray, path: str) -> np.ndarray:
    seconds = []
    for utterance, text, row in zip(utterances, labels_of(utterances, path), scores, strict=True):
        value = parse_number(text) if is_number(text) else math.nan
        if not (0 < value < math.inf or (value == 0 and not row.any())):
            raise LrtoolsError(
                f"{path}: {utterance} has '{text}'; give its seconds of speech as a number above 0"
            )
        seconds.append(value)
    return np.array(seconds)


def _development_set(
    systems: Sequence[Scores], key: dict[str, str], key_path: str
) -> DevelopmentSet:
    languages = sorted(systems[0].languages)
    if len(languages) < 2:
        raise LrtoolsError(f"{systems[0].name} has one language; calibration needs at least two")
    if unknown := sorted(set(key.values()) - set(languages)):
        log.warning("left out the languages with no score column: %s", name_some(unknown, 50))
    utterances = sorted(utterance for utterance in key if key[utterance] in languages)
    scores = _stack(systems, utterances, languages, key_path)
    spoken = np.flatnonzero(scores.any(axis=(1, 2)))
    if num_silent := len(utterances) - len(spoken):
        log.warning("left out %d utterance(s) with no speech", num_silent)
    utterances = [utterances[row] for row in spoken]
    labels = np.searchsorted(languages, [key[utterance] for utterance in utterances])
    _require_all(languages, labels, key_path, _ADD_SOME)
    return DevelopmentSet(languages, utterances, scores[spoken], labels)


def fit_by_group(
    dev: DevelopmentSet,
    name: str,
    settings: CalibrationSettings,
    groups: np.ndarray | None,
    folds: np.ndarray | None,
) -> Calibration:
    """Check that every map has every language to learn from, and fit them."""
    if groups is None:
        places = {name: np.ones(len(dev.labels), bool)}
    else:
        places = {f"{name}, group {group},": groups == group for group in np.unique(groups)}
    for place, rows in places.items():
        labels = dev.labels[rows]
        _require_all(
            dev.languages,
            labels,
            place,
            _ADD_SOME if groups is None else "add some, or use no groups",
        )
        if settings.method != "gaussian":
            continue
        own_folds = split_into_folds(labels) if folds is None else folds[rows]
        for fold in np.unique(own_folds):
            remedy = "--method gaussian needs each language in two folds"
            rest = labels[own_folds != fold]
            _require_all(dev.languages, rest, f"{place} without fold {fold}", remedy)
    return fit_calibration(dev.scores, dev.labels, dev.languages, settings, groups, folds)


def train_calibration(
    score_paths: Sequence[str],
    key_path: str,
    output: str,
    settings: CalibrationSettings,
    groups_path: str | None = None,
    folds_path: str | None = None,
    durations_path: str | None = None,
) -> None:
    key = read_languages(key_path)
    systems = [read_scores(path, set(key.values())) for path in score_paths]
    dev = _development_set(systems, key, key_path)
    if durations_path:
        seconds = _read_seconds(dev.utterances, dev.scores, durations_path)
        calibration = fit_by_duration(
            dev.scores, dev.labels, seconds, dev.languages, settings.penalty
        )
    else:
        groups = np.array(labels_of(dev.utterances, groups_path, "group")) if groups_path else None
        folds = np.array(labels_of(dev.utterances, folds_path, "fold")) if folds_path else None
        calibration = fit_by_group(dev, key_path, settings, groups, folds)
    log.info(
        "%s calibration on %d utterances, for %s",
        settings.method,
        len(dev.labels),
        name_some(calibration.map_names),
    )
    lineage = {"systems": [system.lineage for system in systems]}
    write_model(output, KIND, calibration, Record("calibrate train", settings, lineage))


def _require_fitting_option(
    stored: Stored[Calibration], groups_path: str | None, durations_path: str | None
) -> None:
    calibration = stored.model
    if calibration.knots is not None:
        if not durations_path:
            raise LrtoolsError(f"{stored.name} is by duration; give --durations")
    elif calibration.groups:
        takes_durations = calibration.nominal_seconds is not None
        if not groups_path and not (durations_path and takes_durations):
            raise LrtoolsError(
                f"{stored.name} is by group ({name_some(calibration.groups)}); give --groups"
                + (" or --durations" if takes_durations else "")
            )
    elif groups_path or durations_path:
        option = "--groups" if groups_path else "--durations"
        raise LrtoolsError(
            f"{stored.name} was trained without {option}; leave it out, or train with it"
        )


def _read_groups(utterances: Sequence[str], path: str, stored: Stored[Calibration]) -> list[str]:
    groups = labels_of(utterances, path, "group")
    if unknown := sorted(set(groups) - set(stored.model.groups)):
        raise LrtoolsError(
            f"{path} has the group {name_some(unknown)}, but {stored.name} knows "
            f"{name_some(stored.model.groups)}; train it with these groups"
        )
    return groups


def _read_systems(stored: Stored[Calibration], score_paths: Sequence[str]) -> list[Scores]:
    name, calibration = stored.name, stored.model
    if len(score_paths) != calibration.num_systems:
        raise LrtoolsError(
            f"{name} fuses {calibration.num_systems} system(s), but {len(score_paths)} score "
            "file(s) are given; list them as for 'calibrate train', and then the output"
        )
    systems = [read_scores(path, calibration.languages) for path in score_paths]
    for number, system in enumerate(systems, 1):
        lineage = stored.lineage["systems"][number - 1]
        require_same_lineage(system.name, system.lineage, f"system {number} of {name}", lineage)
        classifiers = {system.lineage.get("classifier"), lineage.get("classifier")} - {None}
        if len(classifiers) > 1:  # Cross-validation rightly does this, so it is no error.
            log.warning("%s was trained on another classifier's scores than %s", name, system.name)
    return systems


def apply_calibration(
    path: str,
    score_paths: Sequence[str],
    output: str,
    groups_path: str | None = None,
    durations_path: str | None = None,
    as_log_likelihoods: bool = False,
) -> None:
    stored = read_calibration(path)
    calibration = stored.model
    systems = _read_systems(stored, score_paths)
    _require_fitting_option(stored, groups_path, durations_path)
    longest = max(systems, key=lambda system: len(system.utterances))
    utterances = longest.utterances
    scores = _stack(systems, utterances, calibration.languages, f"{longest.name} or {path}")
    groups = _read_groups(utterances, groups_path, stored) if groups_path else None
    seconds = _read_seconds(utterances, scores, durations_path) if durations_path else None

    values = calibration.log_likelihoods(scores, seconds, groups)
    if not as_log_likelihoods:
        values = detection_llrs(values)
    settings = LOG_LIKELIHOODS if as_log_likelihoods else None
    record = Record("calibrate apply", settings, stored.lineage)
    write_scores(output, calibration.languages, zip(utterances, values, strict=True), record)
    log.info("%d utterances, %d system(s)", len(utterances), len(systems))
