"""Scores and a key to figures, tables and a report."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.lists import (
    labels_of,
    numbered_lines,
    read_languages,
    read_text,
    require_distinct,
)
from lrtools.formats.scores import read_scores
from lrtools.metrics.summary import Figures, Outcome, compare, summarise_with_groups
from lrtools.report.tables import HEADINGS, Rows, cell

log = logging.getLogger(__name__)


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


def read_outcome(
    scores_path: str, key_path: str, groups: str | None, utt2spk: str | None
) -> Outcome:
    key = read_languages(key_path)
    scores = read_scores(scores_path, set(key.values()))
    utterances, languages = sorted(key), sorted(scores.languages)
    truths = [key[utterance] for utterance in utterances]
    llrs = scores.select(utterances, languages, key_path)
    check_languages(languages, scores_path, truths, key_path)
    if extra := len(scores.utterances) - len(key):
        log.warning("left out %d row(s) of %s that %s does not list", extra, scores_path, key_path)
    return Outcome(
        scores_path,
        languages,
        np.array(utterances, object),
        np.array(truths, object),
        llrs,
        groups=np.array(labels_of(utterances, groups), object) if groups else None,
        speakers=np.array(labels_of(utterances, utt2spk), object) if utt2spk else None,
    )


def assess(
    outcome: Outcome,
    other: Outcome | None,
    report: str | None,
    plot_format: str,
    seed: int,
    group_title: str = "Group",
) -> Figures:
    """All the figures, with intervals if there are speakers, a comparison or a report."""
    if other and list(other.languages) != list(outcome.languages):
        raise LrtoolsError(
            f"{other.name} and {outcome.name} differ in languages; compare like with like"
        )
    if outcome.speakers is None and (other or report):
        outcome = replace(outcome, speakers=outcome.utterances)
    figures = summarise_with_groups(outcome, seed)
    figures["out_of_set_languages"] = sorted(set(outcome.truths[~outcome.in_set]))
    for one in (outcome, other):
        if one and one.trained_on is not None and one.trained_on.any():
            figures["warning"] = (
                f"{one.name} was trained on the recordings of {one.trained_on.sum()} of these "
                f"{len(one.trained_on)} utterances, so the figures flatter it; evaluate on other "
                "speakers"
            )
            log.warning("%s", figures["warning"])
    if outcome.speakers is not None:
        unknown = len(set(outcome.speakers)) == len(outcome.speakers)
        singly = "utterances, as no two are known to share a speaker"
        figures["resampled"] = singly if unknown else "speakers"
    if other:
        figures["compared"] = compare(outcome, other, seed)
    if report:
        from lrtools.report.page import write_report

        write_report(report, plot_format, outcome, figures, other, group_title)
        log.info("wrote %s", report)
    return figures


def _read_published(path: str) -> dict[tuple[str, str], dict[str, str]]:
    (_, header), *lines = [*numbered_lines(read_text(path))] or [(1, "")]
    names = header.split()
    if names[:2] != ["system", "group"] or not set(names[2:]) <= HEADINGS.keys():
        raise LrtoolsError(f"{path}: start with 'system', 'group' and any of {', '.join(HEADINGS)}")
    published = {}
    for number, line in lines:
        if len(fields := line.split()) != len(names):
            raise LrtoolsError(f"{path}, line {number}: give {len(names)} fields")
        published[fields[0], fields[1]] = dict(zip(names[2:], fields[2:], strict=True))
    return published


def results_rows(outcomes: Mapping[str, Outcome], published_path: str | None, seed: int) -> Rows:
    """A row for each system and group, with published and open-set figures where there are any."""
    published = _read_published(published_path) if published_path else {}
    cited = {name for figures in published.values() for name in figures}
    rows: list[dict[str, str]] = []
    for system, outcome in outcomes.items():
        figures = summarise_with_groups(outcome, seed)
        for group, one in [*reversed(figures["groups"].items()), ("pooled", figures)]:
            row = {"system": system, **({"group": group} if figures["groups"] else {})}
            row["segments"] = str(one["utterances"])
            for name in ("eer", "cavg", "min_cavg", "cllr", "accuracy"):
                row[HEADINGS[name]] = cell(one, name)
                if name in cited:
                    in_paper = published.get((system, group), {})
                    row[f"(paper {HEADINGS[name]})"] = in_paper.get(name, "-")
            if "open_set" in figures:
                with_others = one.get("open_set", one)
                row["| open set: segments"] = str(with_others["utterances"])
                row |= {f" {HEADINGS[name]}": cell(with_others, name) for name in ("eer", "cavg")}
            rows.append(row)
    columns = list({column: None for row in rows for column in row})
    return [columns, *([row.get(column, "-") for column in columns] for row in rows)]
