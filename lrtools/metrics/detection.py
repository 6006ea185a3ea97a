"""NIST's detection metrics. Utterances carry weights, so that resampling needs no new sort."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

OUT_OF_SET = -1
TARGET_PRIOR = 0.5
OUT_OF_SET_PRIOR = 0.2


class Sweep:
    """A threshold that rises through the distinct scores; ties move together."""

    def __init__(self, scores: np.ndarray) -> None:
        self._order = np.argsort(scores, axis=None)
        ranked = scores.ravel()[self._order]
        self._ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
        self._thresholds = ranked[self._ends]

    def place_of(self, threshold: float) -> int:
        """Where on the curves a threshold lies."""
        return int(np.searchsorted(self._thresholds, threshold, side="right"))

    def rejected(self, weights: np.ndarray) -> np.ndarray:
        """The weight at or below each threshold, from none of it to all."""
        return np.append(0, np.cumsum(weights.ravel()[self._order])[self._ends])

    def error_rates(self, targets: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Miss and false-alarm rates, given each trial's weight as a target and as a non-target."""
        missed, refused = self.rejected(targets), self.rejected(others)
        return missed / missed[-1], 1 - refused / refused[-1]


def equal_error_rate(miss: np.ndarray, false_alarm: np.ndarray) -> float:
    """Where the straight lines between the points cross miss = false alarm."""
    return float(np.interp(0, miss - false_alarm, miss))


def pooled_eer(scores: np.ndarray, is_target: np.ndarray) -> float:
    if is_target.all() or not is_target.any():
        return np.nan
    return equal_error_rate(*Sweep(scores).error_rates(is_target, ~is_target))


def top_languages(scores: np.ndarray) -> np.ndarray:
    """The column of each row's highest score; `OUT_OF_SET` for a tie, as where nothing is said."""
    is_tied = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
    return np.where(is_tied, OUT_OF_SET, scores.argmax(axis=1))


def _softplus(values: np.ndarray) -> np.ndarray:
    """log(1 + exp(values)), several times quicker than `np.logaddexp`."""
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))


class DetCurve(NamedTuple):
    miss: np.ndarray
    false_alarm: np.ndarray
    actual: int  # The place of the threshold 0
    least_cost: int  # The place of the threshold that gives min Cavg


class Cluster(NamedTuple):
    """The trials among some related languages."""

    rows: np.ndarray  # Which utterances are in these languages
    trials: "Trials"


class Trials:
    """Every utterance against every language. A label is a column's number, or `OUT_OF_SET`.

    With target `priors` the summary has Cprimary, and with `clusters` the Cavg within them.
    """

    def __init__(
        self,
        llrs: np.ndarray,
        labels: np.ndarray,
        priors: Sequence[float] = (),
        clusters: Mapping[str, Cluster] | None = None,
    ) -> None:
        self.llrs, self.labels = llrs, labels
        self.priors, self.clusters = priors, clusters or {}
        self.is_target = labels[:, None] == np.arange(llrs.shape[1])
        self._sweep = Sweep(llrs)

    @cached_property
    def decisions(self) -> np.ndarray:
        return top_languages(self.llrs)

    @cached_property
    def is_error(self) -> np.ndarray:
        return (self.llrs > 0) != self.is_target

    @cached_property
    def log_posteriors(self) -> np.ndarray:
        """At a flat prior. They sum to 1 already if the LLRs came from one set of likelihoods."""
        log_prior_odds = -np.log(max(self.llrs.shape[1] - 1, 1))
        values = -_softplus(-self.llrs - log_prior_odds)
        values -= values.max(axis=1, keepdims=True)
        return values - np.log(np.exp(values).sum(axis=1, keepdims=True))

    @cached_property
    def _detection_bits(self) -> tuple[np.ndarray, np.ndarray]:
        """Each utterance's log cost, summed over its target trial and over its others."""
        bits = _softplus(np.where(self.is_target, -self.llrs, self.llrs)) / np.log(2)
        return bits.sum(axis=1, where=self.is_target), bits.sum(axis=1, where=~self.is_target)

    def _split(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each trial's weight as a target, and as a non-target."""
        return self.is_target * weights[:, None], ~self.is_target * weights[:, None]

    def _class_shares(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """Each utterance's share of its class, the languages present, and whether others are."""
        classes = self.labels - OUT_OF_SET  # The class 0 is out of set.
        sizes = np.bincount(classes, weights, self.llrs.shape[1] + 1)
        shares = weights / np.maximum(sizes[classes], 1e-300)
        return shares, sizes[1:] > 0, bool(sizes[0])

    def cost_weights(self, weights: np.ndarray) -> np.ndarray:
        """What each trial adds to Cavg if it goes wrong; NaN if Cavg is undefined.

        Languages with no utterance are left out.
        """
        shares, present, is_open_set = self._class_shares(weights)
        if (num_present := present.sum()) < 2:
            return np.full(self.llrs.shape, np.nan)
        out_of_set_prior = OUT_OF_SET_PRIOR if is_open_set else 0
        other_prior = (1 - TARGET_PRIOR - out_of_set_prior) / (num_present - 1)
        priors = np.where(self.labels == OUT_OF_SET, out_of_set_prior, other_prior)
        priors = np.where(self.is_target, TARGET_PRIOR, priors[:, None])
        return priors * (shares / num_present)[:, None] * present

    def cavg(self, weights: np.ndarray) -> float:
        return float(np.sum(self.cost_weights(weights) * self.is_error))

    def _cost_curve(self, costs: np.ndarray, beta: float = 1.0) -> np.ndarray:
        """Cavg at each threshold, with false alarms counting `beta` times."""
        change_if_rejected = np.where(self.is_target, costs, -beta * costs)
        cost_of_accepting_all = beta * costs.sum(where=~self.is_target)
        return np.maximum(cost_of_accepting_all + self._sweep.rejected(change_if_rejected), 0)

    def normalised_costs(self, weights: np.ndarray) -> dict[float, tuple[float, float]]:
        """For each prior, P(miss) + β·P(false alarm) at the threshold log β, and at the best."""
        costs, by_prior = self.cost_weights(weights), {}
        for prior in self.priors:
            beta = (1 - prior) / prior
            curve = self._cost_curve(costs, beta) / TARGET_PRIOR
            by_prior[prior] = float(curve[self._sweep.place_of(np.log(beta))]), float(curve.min())
        return by_prior

    def cluster_costs(self, weights: np.ndarray) -> dict[str, float]:
        return {name: one.trials.cavg(weights[one.rows]) for name, one in self.clusters.items()}

    def det_curve(self, weights: np.ndarray) -> DetCurve:
        miss, false_alarm = self._sweep.error_rates(*self._split(weights))
        costs = self._cost_curve(self.cost_weights(weights))
        if np.isnan(costs).any():  # The utterances are of one language.
            costs = miss + false_alarm
        return DetCurve(miss, false_alarm, self._sweep.place_of(0), int(costs.argmin()))

    def _cross_entropy(self, in_set_weights: np.ndarray) -> float:
        """In bits, with the languages counting equally."""
        shares, _, _ = self._class_shares(in_set_weights)
        of_truth = self.log_posteriors[np.arange(len(self.labels)), self.labels]
        return float(np.average(-of_truth, weights=shares) / np.log(2))

    def summary(self, weights: np.ndarray) -> dict[str, float]:
        """Open-set figures if any weight is on out-of-set utterances, else closed-set."""
        targets, others = self._split(weights)
        costs = self.cost_weights(weights)
        in_set = weights * (self.labels != OUT_OF_SET)
        target_bits, other_bits = self._detection_bits
        cllr = (weights @ target_bits / targets.sum() + weights @ other_bits / others.sum()) / 2
        figures = {
            "eer": equal_error_rate(*self._sweep.error_rates(targets, others)),
            "cavg": float(np.sum(costs * self.is_error)),
            "min_cavg": float(self._cost_curve(costs).min()),
            "cllr": float(cllr),
            "cross_entropy": self._cross_entropy(in_set),
            "accuracy": float(np.average(self.decisions == self.labels, weights=in_set)),
        }
        if self.priors:
            actual, least = np.mean(list(self.normalised_costs(weights).values()), axis=0)
            figures |= {"cprimary": float(actual), "min_cprimary": float(least)}
        if self.clusters:
            defined = [cost for cost in self.cluster_costs(weights).values() if not np.isnan(cost)]
            figures["cluster_cavg"] = float(np.mean(defined)) if defined else np.nan
        return figures
