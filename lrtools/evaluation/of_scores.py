"""Scores and a key to figures and a report."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.lists import labels_of, read_labels, read_languages, require_distinct
from lrtools.formats.record import read_record
from lrtools.formats.scores import read_scores
from lrtools.metrics.comparison import compare
from lrtools.metrics.outcome import Outcome
from lrtools.metrics.summary import Figures, summarise_with_groups
from lrtools.scores.calibration.llr import detection_llrs
from lrtools.stages.calibration import LOG_LIKELIHOODS

log = logging.getLogger(__name__)

_MOST_ROWS_OF_ONE_SIGN = 0.5


def check_languages(
    languages: Sequence[str], name: str, truths: Sequence[str], key_name: str
) -> None:
    """Name the languages that only one side has."""
    require_distinct({*languages, *truths}, f"{name} with {key_name}")
    if len(languages) < 2:
        raise LrtoolsError(f"{name} has one language; detection needs at least two")
    if not set(truths) & set(languages):
        raise LrtoolsError(
            f"{key_name} ({name_some(sorted(set(truths)))}) and {name} ({name_some(languages)}) "
            "have no language in common; use the same labels in both"
        )
    if unknown := sorted(set(truths) - set(languages)):
        log.warning("%s has no score for %s: counted as out of set", name, name_some(unknown, 200))
    if absent := sorted(set(languages) - set(truths)):
        log.warning("%s has no utterance of %s: left out of Cavg", key_name, name_some(absent))


def _read_clusters(path: str, languages: Sequence[str]) -> dict[str, list[int]]:
    """The score columns of each cluster."""
    cluster_of = read_labels(path)
    if missing := [language for language in languages if language not in cluster_of]:
        raise LrtoolsError(
            f"{path} has no line for {name_some(missing)}; give each language and its cluster"
        )
    columns = defaultdict(list)
    for column, language in enumerate(languages):
        columns[cluster_of[language]].append(column)
    if single := [name for name in columns if len(columns[name]) < 2]:
        log.warning("left out the clusters that have one language: %s", name_some(single))
    return {name: columns[name] for name in sorted(columns) if name not in single}


def _says_log_likelihoods(path: str) -> bool:
    record = read_record(path)
    return record is not None and record.settings == LOG_LIKELIHOODS


def _from_log_likelihoods(outcome: Outcome) -> Outcome:
    """For an outcome that has log-likelihoods in the place of its LLRs."""
    within_clusters = np.zeros_like(outcome.llrs)
    for columns in outcome.clusters.values():
        within_clusters[:, columns] = detection_llrs(outcome.llrs[:, columns])
    return replace(outcome, llrs=detection_llrs(outcome.llrs), cluster_llrs=within_clusters)


def read_outcome(
    scores_path: str,
    key_path: str,
    groups: str | None = None,
    utt2spk: str | None = None,
    clusters: str | None = None,
    log_likelihoods: bool = False,
) -> Outcome:
    key = read_languages(key_path)
    scores = read_scores(scores_path, set(key.values()))
    utterances, languages = sorted(key), sorted(scores.languages)
    truths = [key[utterance] for utterance in utterances]
    values = scores.select(utterances, languages, key_path)
    check_languages(languages, scores_path, truths, key_path)
    if extra := len(scores.utterances) - len(key):
        log.warning("left out %d row(s) of %s that %s does not list", extra, scores_path, key_path)
    outcome = Outcome(
        scores_path,
        languages,
        np.array(utterances, object),
        np.array(truths, object),
        values,
        groups=np.array(labels_of(utterances, groups, "group"), object) if groups else None,
        speakers=np.array(labels_of(utterances, utt2spk, "speaker"), object) if utt2spk else None,
        clusters=_read_clusters(clusters, languages) if clusters else {},
    )
    if log_likelihoods or _says_log_likelihoods(scores_path):
        return _from_log_likelihoods(outcome)
    return outcome


def _share_of_one_sign(llrs: np.ndarray) -> float:
    """Among detection LLRs, an utterance's best language is above 0 and its worst is below."""
    spoken = llrs.any(axis=1)
    has_both_signs = (llrs.max(axis=1) > 0) & (llrs.min(axis=1) < 0)
    return float(np.mean(~has_both_signs[spoken])) if spoken.any() else 0.0


def warn_about(outcomes: Sequence[Outcome]) -> list[str]:
    """Log and return the reasons not to believe the figures."""
    warnings = []
    for outcome in outcomes:
        if outcome.trained_on is not None and outcome.trained_on.any():
            warnings.append(
                f"{outcome.name} was trained on the recordings of {outcome.trained_on.sum()} of "
                f"these {len(outcome.trained_on)} utterances, so the figures are too good; "
                "evaluate on other speakers"
            )
        if (share := _share_of_one_sign(outcome.llrs)) > _MOST_ROWS_OF_ONE_SIGN:
            warnings.append(
                f"{outcome.name} does not seem to hold detection LLRs, as {100 * share:.0f} % of "
                "its rows lie on one side of 0, so the costs mean little; for log-likelihoods or "
                "log-posteriors give --log-likelihoods, and for other scores run calibrate first"
            )
    for warning in warnings:
        log.warning("%s", warning)
    return warnings


def require_same_languages(outcomes: Sequence[Outcome]) -> None:
    first, *others = outcomes
    for other in others:
        if differing := sorted(set(other.languages) ^ set(first.languages)):
            raise LrtoolsError(
                f"only one of {other.name} and {first.name} has {name_some(differing)}; compare "
                "systems that have the same languages"
            )


def with_speakers(outcome: Outcome) -> Outcome:
    """Where speakers are unknown, each utterance counts as its own."""
    return replace(outcome, speakers=outcome.utterances) if outcome.speakers is None else outcome


def assess_systems(
    outcomes: Sequence[Outcome],
    priors: Sequence[float] = (),
    report: str | None = None,
    plot_format: str = "png",
    seed: int = 0,
) -> Figures:
    """The first system's figures, and the others' in comparison.

    They have intervals if there are speakers, a comparison or a report.
    """
    require_same_languages(outcomes)
    outcomes = [replace(outcome, priors=priors) for outcome in outcomes]
    if len(outcomes) > 1 or report:
        outcomes = list(map(with_speakers, outcomes))
    first, *others = outcomes
    figures = summarise_with_groups(first, seed)
    figures["out_of_set_languages"] = sorted(set(first.truths[~first.in_set]))
    if warnings := warn_about(outcomes):
        figures["warning"] = ". ".join(warnings)
    if first.speakers is not None:
        are_unknown = len(set(first.speakers)) == len(first.speakers)
        singly = "utterances, as no two are known to share a speaker"
        figures["resampled"] = singly if are_unknown else "speakers"
    if others:
        figures["comparisons"] = [compare(first, other, seed) for other in others]
        figures["compared"] = figures["comparisons"][0]
    if report:
        from lrtools.report.page import write_report

        write_report(report, plot_format, outcomes, figures)
        log.info("wrote %s", report)
    return figures
