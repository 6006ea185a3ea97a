"""Score files to a calibration, and through it to detection LLRs."""

import logging
from collections.abc import Sequence

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.lists import labels_of, read_languages
from lrtools.formats.model_file import read_model, write_model
from lrtools.formats.record import Record, require_same_lineage
from lrtools.formats.scores import Scores, read_scores, write_scores
from lrtools.scores.calibration.back_end import Calibration, deal_folds, fit_map
from lrtools.scores.calibration.llr import detection_llrs
from lrtools.settings.calibration import CalibrationSettings

log = logging.getLogger(__name__)

KIND = "calibration"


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


def train_calibration(
    score_paths: Sequence[str],
    key_path: str,
    output: str,
    settings: CalibrationSettings,
    groups_path: str | None,
    folds_path: str | None,
) -> None:
    key = read_languages(key_path)
    systems = [read_scores(path, set(key.values())) for path in score_paths]
    languages = sorted(systems[0].languages)
    if len(languages) < 2:
        raise LrtoolsError(f"{score_paths[0]} has one language; calibration needs at least two")
    if unknown := sorted(set(key.values()) - set(languages)):
        log.warning("left out the languages with no score column: %s", name_some(unknown, 50))
    utterances = sorted(utterance for utterance in key if key[utterance] in languages)
    scores = _stack(systems, utterances, languages, key_path)
    spoken = np.asarray(scores.any(axis=(1, 2)))
    if not spoken.all():
        log.warning("left out %d utterance(s) with no speech", np.count_nonzero(~spoken))
    scores = scores[spoken]
    utterances = [u for u, keep in zip(utterances, spoken, strict=True) if keep]
    labels = np.searchsorted(languages, [key[utterance] for utterance in utterances])
    _require_all(languages, labels, key_path, "add some to the development set")

    group_of = np.array(labels_of(utterances, groups_path) if groups_path else [""] * len(labels))
    fold_of = np.array(labels_of(utterances, folds_path)) if folds_path else None
    groups, maps = sorted(set(group_of.tolist())), []
    for group in groups:
        rows = group_of == group
        place = f"{key_path}, group {group}," if group else key_path
        _require_all(languages, labels[rows], place, "add some, or leave out --groups")
        folds = deal_folds(labels[rows]) if fold_of is None else fold_of[rows]
        for fold in np.unique(folds) if settings.method == "gaussian" else []:
            remedy = "--method gaussian needs each language in two folds"
            rest = labels[rows][folds != fold]
            _require_all(languages, rest, f"{place} less fold {fold}", remedy)
        maps.append(fit_map(scores[rows], labels[rows], folds, settings))
        of_group = f" of group {group}" if group else ""
        log.info("%s calibration%s on %d utterances", settings.method, of_group, rows.sum())

    weights, offsets = map(np.array, zip(*maps, strict=True))
    named_groups = tuple(groups) if groups_path else ()
    calibration = Calibration(tuple(languages), named_groups, weights, offsets)
    lineage = {"systems": [system.lineage for system in systems]}
    write_model(output, KIND, calibration, Record("calibrate train", settings, lineage))


def _group_numbers(
    calibration: Calibration, name: str, utterances: Sequence[str], groups_path: str | None
) -> np.ndarray:
    if calibration.groups and not groups_path:
        raise LrtoolsError(f"{name} is by group ({name_some(calibration.groups)}); give --groups")
    if not groups_path:
        return np.zeros(len(utterances), int)
    groups = labels_of(utterances, groups_path)
    if unknown := sorted(set(groups) - set(calibration.groups)):
        raise LrtoolsError(
            f"{groups_path} has the group {name_some(unknown)}, but {name} knows "
            f"{name_some(calibration.groups) or 'no groups'}; train it with these groups"
        )
    return np.array([calibration.groups.index(group) for group in groups])


def apply_calibration(
    path: str, score_paths: Sequence[str], output: str, groups_path: str | None
) -> None:
    stored = read_model(path, KIND, Calibration)
    calibration = stored.model
    if len(score_paths) != calibration.num_systems:
        raise LrtoolsError(
            f"{path} fuses {calibration.num_systems} system(s), but {len(score_paths)} score "
            "file(s) are given; list them as for 'calibrate train', and then the output"
        )
    systems = [read_scores(score_path, calibration.languages) for score_path in score_paths]
    for number, system in enumerate(systems, 1):
        lineage = stored.lineage["systems"][number - 1]
        require_same_lineage(system.name, system.lineage, f"system {number} of {path}", lineage)
        # Cross-validation rightly does this, so it is no error.
        if len({one.get("classifier") for one in (system.lineage, lineage)} - {None}) > 1:
            log.warning("%s was trained on another classifier's scores than %s", path, system.name)
    longest = max(systems, key=lambda system: len(system.utterances))
    utterances = longest.utterances
    scores = _stack(systems, utterances, calibration.languages, f"{longest.name} or {path}")
    groups = _group_numbers(calibration, path, utterances, groups_path)
    llrs = detection_llrs(calibration.log_likelihoods(scores, groups))
    record = Record("calibrate apply", None, stored.lineage)
    write_scores(output, calibration.languages, zip(utterances, llrs, strict=True), record)
    log.info("%d utterances, %d system(s)", len(utterances), len(systems))
