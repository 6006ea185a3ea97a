"""All the figures of one system: overall, open-set, by language and by group."""

from typing import Any

import numpy as np

from lrtools.metrics.bootstrap import intervals, resample
from lrtools.metrics.detection import pooled_eer
from lrtools.metrics.outcome import Outcome
from lrtools.metrics.shares import named_shares, threshold_figures

Figures = dict[str, Any]  # NaN stands for a figure that the trials do not define.


def _by_language(outcome: Outcome) -> Figures:
    trials, in_set = outcome.trials, outcome.in_set
    present = np.flatnonzero(trials.is_target.any(axis=0)).tolist()
    shares_of_cavg = np.sum(trials.cost_weights(in_set.astype(float)) * trials.is_error, axis=0)
    figures: Figures = {}
    for column in present:
        own, chosen = trials.is_target[:, column], in_set & (trials.decisions == column)
        figures[outcome.languages[column]] = {
            "utterances": int(own.sum()),
            "eer": pooled_eer(trials.llrs[in_set, column], own[in_set]),
            "cost": float(shares_of_cavg[column] * len(present)),
            **named_shares(
                outcome.speaker_numbers, accuracy=(chosen, own), precision=(own, chosen)
            ),
        }
    return figures


def _open_set(outcome: Outcome, seed: int) -> Figures:
    trials, count = outcome.open_set_trials, len(outcome.labels)
    figures: Figures = {"utterances": count, **trials.summary(np.ones(count))}
    if outcome.speakers is not None and outcome.can_resample:
        draws = resample([trials], outcome.speakers, seed, open_set=True)[0]
        figures["intervals"] = intervals(draws)
    return figures


def closed_set(outcome: Outcome, seed: int = 0) -> Figures:
    """The overall figures alone, with intervals if there are speakers."""
    figures: Figures = {"utterances": int(outcome.in_set.sum())}
    if outcome.in_set.any():
        figures |= outcome.trials.summary(outcome.in_set.astype(float))
    if outcome.can_resample:
        figures["intervals"] = intervals(outcome.draws(seed))
    return figures


def summarise(outcome: Outcome, seed: int = 0) -> Figures:
    """Closed-set figures, with `open_set` beside them if any utterance is out of set."""
    figures, in_set = closed_set(outcome, seed), outcome.in_set
    if not in_set.any():
        return figures
    weights, by_language = in_set.astype(float), _by_language(outcome)
    figures["mean_eer"] = float(np.mean([one["eer"] for one in by_language.values()]))
    figures["mean_top_probability"] = float(outcome.probabilities.max(axis=1)[in_set].mean())
    if outcome.priors:
        costs = outcome.trials.normalised_costs(weights)
        figures["cost_by_prior"] = {f"{prior:g}": actual for prior, (actual, _) in costs.items()}
    if outcome.clusters:
        figures["cavg_by_cluster"] = outcome.trials.cluster_costs(weights)
    speakers = outcome.speaker_numbers
    figures["thresholds"] = threshold_figures(
        outcome.probabilities[in_set],
        outcome.labels[in_set],
        None if speakers is None else speakers[in_set],
    )
    if not in_set.all():
        figures["open_set"] = _open_set(outcome, seed)
    return figures | {"languages": by_language}


def summarise_with_groups(outcome: Outcome, seed: int = 0) -> Figures:
    groups = {name: summarise(part, seed) for name, part in outcome.by_group.items()}
    return summarise(outcome, seed) | {"groups": groups}
