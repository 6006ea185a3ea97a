"""All the figures of one set of trials: overall, open-set and by language."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lrtools.metrics.detection import OUT_OF_SET, Trials, pooled_eer


def _by_language(trials: Trials, in_set: np.ndarray, languages: Sequence[str]) -> dict[str, Any]:
    costs = np.sum(trials.cost_weights(in_set.astype(float)) * trials.is_error, axis=0)
    figures = {}
    for column, language in enumerate(languages):
        own, chosen = trials.is_target[:, column], in_set & (trials.decisions == column)
        if own.any():
            figures[language] = {
                "utterances": int(own.sum()),
                "eer": pooled_eer(trials.llrs[in_set, column], own[in_set]),
                "cost": float(costs[column]),
                "accuracy": float(chosen[own].mean()),
                "precision": float(own[chosen].mean()) if chosen.any() else np.nan,
            }
    return figures


def summarise(trials: Trials, languages: Sequence[str]) -> dict[str, Any]:
    """Closed-set figures, and `open_set` if there are out-of-set utterances. NaN: undefined."""
    in_set = trials.labels != OUT_OF_SET
    figures: dict[str, Any] = {"utterances": int(in_set.sum())}
    if not in_set.any():
        return figures
    by_language = _by_language(trials, in_set, languages)
    figures |= trials.summary(in_set.astype(float))
    figures["mean_eer"] = float(np.mean([one["eer"] for one in by_language.values()]))
    if not in_set.all():
        figures["open_set"] = {"utterances": len(in_set), **trials.summary(np.ones(len(in_set)))}
        del figures["open_set"]["accuracy"]
    return figures | {"languages": by_language}
