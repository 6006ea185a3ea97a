"""Whether adaptation helped, as held-out pieces show it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lrtools.errors import name_some
from lrtools.report.display import format_table
from lrtools.scores.calibration.llr import log_softmax
from lrtools.training.entries import Entry

Outcome = dict[str, Any]

_DRAWS = 2000
_LEAST_SHARE_ALIKE = 0.8
_LEAST_USEFUL_SHARE = 0.5


def _interval(changes: np.ndarray, speakers: np.ndarray, seed: int) -> list[float]:
    """The 95 % interval of the mean, from resampling speakers."""
    numbers = np.unique(speakers, return_inverse=True)[1]
    sizes, totals = np.bincount(numbers), np.bincount(numbers, changes)
    drawn = np.random.default_rng(seed).integers(len(sizes), size=(_DRAWS, len(sizes)))
    means = totals[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)
    return np.percentile(means, [2.5, 97.5]).tolist()


def judge(
    entries: Sequence[Entry],
    classes: Sequence[str],
    before: np.ndarray,
    after: np.ndarray,
    seed: int,
) -> Outcome:
    """From the log-likelihoods of whole pieces. New languages are the last columns of `after`."""
    labels = np.array([classes.index(entry.language) for entry in entries])
    speakers = np.array([entry.speaker for entry in entries])
    old_answers, is_new = before.argmax(axis=1), labels >= before.shape[1]
    was_right, is_right = old_answers == labels, after.argmax(axis=1) == labels
    stated = np.exp(log_softmax(after).max(axis=1))

    def figures(rows: np.ndarray) -> Outcome:
        return {
            "clips": int(rows.sum()),
            "speakers": len(set(speakers[rows])),
            "before": float(was_right[rows].mean()),
            "after": float(is_right[rows].mean()),
            "stated": float(stated[rows].mean()),
        }

    languages = {classes[number]: figures(labels == number) for number in np.unique(labels)}
    for number in np.unique(labels[is_new]):
        shares = np.bincount(old_answers[labels == number]) / np.sum(labels == number)
        is_alike = shares.max() >= _LEAST_SHARE_ALIKE
        languages[classes[number]]["was_taken_for"] = classes[shares.argmax()] if is_alike else None
    outcome = {"added": list(classes[before.shape[1] :]), "languages": languages}
    if not is_new.all():
        changes = is_right[~is_new].astype(int) - was_right[~is_new]
        interval = _interval(changes, speakers[~is_new], seed)
        outcome["known"] = figures(~is_new) | {"change_interval": interval}
    return outcome


def _format_figures(outcome: Outcome) -> str:
    def row(name: str, one: Outcome) -> list[str]:
        before, after, stated = (f"{100 * one[key]:.1f}" for key in ("before", "after", "stated"))
        before = "new" if name in outcome["added"] else before
        return [name, str(one["clips"]), str(one["speakers"]), before, after, stated]

    rows = [["language", "clips", "speakers", "right before %", "right after %", "stated %"]]
    rows += [row(name, one) for name, one in outcome["languages"].items()]
    if len(outcome["languages"]) - len(outcome["added"]) > 1:
        rows.append(row("all known", outcome["known"]))
    title = "Results on held-out clips, choosing among all the model's languages:"
    return f"{title}\n{format_table(rows)}"


def _about_known(outcome: Outcome) -> str:
    known = outcome["known"]
    low, high = (100 * bound for bound in known["change_interval"])
    change = f"{100 * (known['after'] - known['before']):+.1f} points"
    if known["speakers"] > 1:
        change += f" (95 % interval: {low:+.1f} to {high:+.1f})"
    if outcome["adapted"] and low > 0 and known["speakers"] > 1:
        return f"It helped: accuracy in the known languages changed by {change}."
    if outcome["adapted"]:
        return (
            "The probabilities fit these clips better, but a gain in accuracy is not certain: it "
            f"changed by {change}."
        )
    if outcome["added"]:
        return (
            "The known languages were left as they were. Adding the new ones changed their "
            f"accuracy by {change}."
        )
    remedy = "more clips" if len(outcome["languages"]) > 1 else "clips of a second language"
    return f"It did not help, so the new model is a copy of the old one. Try with {remedy}."


def _about_added(outcome: Outcome) -> list[str]:
    shares = {name: outcome["languages"][name]["after"] for name in outcome["added"]}
    listed = [f"{name} ({100 * share:.0f} % right)" for name, share in shares.items()]
    lines = [f"Added {name_some(listed)}."]
    if weak := [name for name, share in shares.items() if share < _LEAST_USEFUL_SHARE]:
        lines.append(
            f"Most clips of {name_some(weak)} are still missed. Add speakers, start from a "
            "stronger model, or train again with these clips."
        )
    for name in outcome["added"]:
        if other := outcome["languages"][name]["was_taken_for"]:
            lines.append(
                f"The old model took {name} for {other}. If they are one language, label the "
                f"clips {other} and adapt again."
            )
    if "known" not in outcome:
        lines.append(
            "The corpus has no known language, so the effect on the known languages is not "
            "measured. If these clips sound unlike the model's training audio, add some in known "
            "languages from the same source."
        )
    return lines


def format_outcome(outcome: Outcome) -> str:
    if not outcome["languages"]:
        return "The model was trained on all these clips, so the new model is a copy of it."
    lines = _about_added(outcome) if outcome["added"] else []
    if "known" in outcome:
        lines.append(_about_known(outcome))
    return "\n".join([_format_figures(outcome), "", *lines])
