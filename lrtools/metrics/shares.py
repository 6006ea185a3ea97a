"""Shares of utterances, with 95 % intervals that allow for utterances of one speaker."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lrtools.metrics.detection import OUT_OF_SET, top_languages

THRESHOLDS = (0.5, 0.7, 0.9, 0.95, 0.99)
_Z = 1.96
_PRIOR_COUNT = 2  # The weight, in utterances, of supposing that a speaker's are half alike


def _effective_count(hits: np.ndarray, weights: np.ndarray, speakers: np.ndarray) -> float:
    """How many independent utterances would give the share as precisely. `weights` sum to 1."""
    _, speaker_of = np.unique(speakers, return_inverse=True)
    speaker_weights = np.bincount(speaker_of, weights)
    # Variances of the share, as multiples of share · (1 − share)
    if_independent, if_all_alike = np.sum(weights**2), np.sum(speaker_weights**2)
    supposed = (if_independent + if_all_alike) / 2
    # Only the rarer outcome can show how alike a speaker's utterances are.
    num_speakers, num_rare = len(speaker_weights), min(hits.sum(), (~hits).sum())
    if num_speakers == 1 or not num_rare:
        return float(1 / supposed)
    share = weights @ hits
    deviations = np.bincount(speaker_of, weights * (hits - share))
    seen = np.sum(deviations**2) * num_speakers / (num_speakers - 1) / (share * (1 - share))
    variance = np.average([max(seen, if_independent), supposed], weights=[num_rare, _PRIOR_COUNT])
    return float(1 / variance)


def share_with_interval(
    hits: np.ndarray, weights: np.ndarray, speakers: np.ndarray | None
) -> tuple[float, list[float] | None]:
    """The weighted share of `hits`, and Wilson's interval if there are speakers.

    Resampling would give three hits in three an interval of no width; this does not.
    """
    counted = weights > 0
    if not counted.any():
        return np.nan, None
    hits, weights = hits[counted], weights[counted] / weights.sum()
    share = float(np.average(hits, weights=weights))
    if speakers is None:
        return share, None
    pull = _Z**2 / _effective_count(hits, weights, speakers[counted])
    centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return share, np.clip(np.array([centre - reach, centre + reach]) / (1 + pull), 0, 1).tolist()


def named_shares(
    speakers: np.ndarray | None, **shares: tuple[np.ndarray, np.ndarray]
) -> dict[str, Any]:
    """Figures with `intervals`, for shares that are each given as hits and weights."""
    found = {name: share_with_interval(*share, speakers) for name, share in shares.items()}
    figures: dict[str, Any] = {name: value for name, (value, _) in found.items()}
    if speakers is not None:
        figures["intervals"] = {name: ends for name, (_, ends) in found.items() if ends}
    return figures


def threshold_figures(
    probabilities: np.ndarray,
    labels: np.ndarray,
    speakers: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    thresholds: Sequence[float] = THRESHOLDS,
) -> list[dict[str, Any]]:
    """For each least probability, the share `answered`, and the share of answers that are `right`.

    `probabilities` is utterances x languages, and a label is the number of the true language.
    An utterance whose top languages tie, as where there is no speech, is not answered.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    if speakers is not None:
        speakers = np.unique(speakers, return_inverse=True)[1]  # Numbers sort quicker than names.
    answers, top = top_languages(probabilities), probabilities.max(axis=1)
    figures = []
    for threshold in thresholds:
        answered = (answers != OUT_OF_SET) & (top >= threshold)
        right = answers == labels
        shares = named_shares(
            speakers, answered=(answered, weights), right=(right, weights * answered)
        )
        figures.append({"threshold": threshold, "answers": int(answered.sum()), **shares})
    return figures
