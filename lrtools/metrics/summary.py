"""All the figures of one system: overall, open-set, by language and by group."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lrtools.metrics.bootstrap import intervals, resample, share_intervals
from lrtools.metrics.detection import OUT_OF_SET, Trials, pooled_eer

Figures = dict[str, Any]  # NaN stands for a figure that the trials do not define.


def in_natural_order(names: Iterable[str]) -> list[str]:
    """3, 10, 30 rather than 10, 3, 30."""
    return sorted(set(names), key=lambda n: re.sub(r"\d+", lambda m: m[0].zfill(12), n))


@dataclass(frozen=True)
class Outcome:
    """A system's detection LLRs beside the truth. All arrays have a row an utterance."""

    name: str
    languages: Sequence[str]
    utterances: np.ndarray
    truths: np.ndarray  # Names, of which those that are not in `languages` are out of set
    llrs: np.ndarray
    groups: np.ndarray | None = None
    speakers: np.ndarray | None = None  # Given where intervals are wanted
    trained_on: np.ndarray | None = None  # Whether the system was trained on its recording
    paths: np.ndarray | None = None  # Where to listen to each
    open_set_llrs: np.ndarray | None = None  # From a system with an out-of-set class

    @cached_property
    def trials(self) -> Trials:
        column = {language: index for index, language in enumerate(self.languages)}
        labels = [column.get(truth, OUT_OF_SET) for truth in self.truths.tolist()]
        return Trials(self.llrs, np.array(labels))

    @cached_property
    def open_set_trials(self) -> Trials:
        own = self.open_set_llrs
        return self.trials if own is None else Trials(own, self.trials.labels)

    @property
    def in_set(self) -> np.ndarray:
        return self.trials.labels != OUT_OF_SET

    @property
    def confidences(self) -> np.ndarray:
        """The probability of the top language, at a flat prior."""
        log_odds = self.llrs.max(axis=1) - np.log(max(len(self.languages) - 1, 1))
        return np.exp(-np.logaddexp(0, -log_odds))

    def by_group(self) -> dict[str, "Outcome"]:
        if self.groups is None:
            return {}
        arrays = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        parts = {}
        for group in in_natural_order(self.groups.tolist()):
            rows: dict[str, Any] = {name: v[self.groups == group] for name, v in arrays.items()}
            parts[group] = replace(replace(self, **rows), groups=None)
        return parts


def _by_language(outcome: Outcome, seed: int) -> Figures:
    trials, in_set = outcome.trials, outcome.in_set
    costs = np.sum(trials.cost_weights(in_set.astype(float)) * trials.is_error, axis=0)
    figures: Figures = {}
    for column, language in enumerate(outcome.languages):
        own, chosen = trials.is_target[:, column], in_set & (trials.decisions == column)
        if not own.any():
            continue
        figures[language] = {
            "utterances": int(own.sum()),
            "eer": pooled_eer(trials.llrs[in_set, column], own[in_set]),
            "cost": float(costs[column]),
            "accuracy": float(chosen[own].mean()),
            "precision": float(own[chosen].mean()) if chosen.any() else np.nan,
        }
        if outcome.speakers is not None:
            figures[language]["intervals"] = {
                name: share_intervals(hits, counted, outcome.speakers, seed)
                for name, hits, counted in [("accuracy", chosen, own), ("precision", own, chosen)]
                if len(set(outcome.speakers[counted])) > 1
            }
    return figures


def _intervals(outcome: Outcome, seed: int, open_set: bool) -> Figures:
    if outcome.speakers is None or len(set(outcome.speakers[outcome.in_set])) < 2:
        return {}
    trials = outcome.open_set_trials if open_set else outcome.trials
    return {"intervals": intervals(resample([trials], outcome.speakers, seed, open_set)[0])}


def summarise(outcome: Outcome, seed: int = 0) -> Figures:
    """Closed-set figures, with `open_set` beside them if any utterance is out of set."""
    in_set = outcome.in_set
    figures: Figures = {"utterances": int(in_set.sum())}
    if in_set.any():
        by_language = _by_language(outcome, seed)
        figures |= outcome.trials.summary(in_set.astype(float))
        figures["mean_eer"] = float(np.mean([one["eer"] for one in by_language.values()]))
        figures["mean_top_probability"] = float(outcome.confidences[in_set].mean())
        figures |= _intervals(outcome, seed, open_set=False)
        if not in_set.all():
            figures["open_set"] = {
                "utterances": len(in_set),
                **outcome.open_set_trials.summary(np.ones(len(in_set))),
                **_intervals(outcome, seed, open_set=True),
            }
        figures["languages"] = by_language
    return figures


def summarise_with_groups(outcome: Outcome, seed: int = 0) -> Figures:
    groups = {name: summarise(part, seed) for name, part in outcome.by_group().items()}
    return summarise(outcome, seed) | {"groups": groups}


def compare(first: Outcome, second: Outcome, seed: int) -> Figures:
    """The second system's figures, and its differences from the first on the same speakers."""
    assert first.speakers is not None
    ours, theirs = resample([first.trials, second.trials], first.speakers, seed)
    weights = first.in_set.astype(float)
    before, after = first.trials.summary(weights), second.trials.summary(weights)
    difference: Figures = {name: after[name] - before[name] for name in before}
    difference["intervals"] = intervals({name: theirs[name] - ours[name] for name in ours})
    other = {
        "name": second.name,
        "utterances": int(weights.sum()),
        **after,
        "intervals": intervals(theirs),
    }
    return other | {"difference": difference}
