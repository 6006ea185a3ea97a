"""The mistakes that the report lists, and their audio."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.metrics.detection import OUT_OF_SET
from lrtools.metrics.outcome import Outcome
from lrtools.report.tables import Rows
from lrtools.utterance import Utterance

log = logging.getLogger(__name__)

_MISTAKES_SHOWN = 20
_CONFUSIONS_SHOWN = 10
_EXCERPT_SECONDS = 30
_EXCERPT_RATE = 16000


def confusion_rows(outcome: Outcome) -> Rows:
    """The commonest confusions, which are hard to find in the matrix of many languages."""
    counts = outcome.confusions[:-1, :-1] * (1 - np.eye(len(outcome.languages), dtype=int))
    pairs = sorted(np.argwhere(counts).tolist(), key=lambda pair: -counts[pair[0], pair[1]])
    rows = [["true language", "taken for", "utterances", "% of the language"]]
    for truth, answer in pairs[:_CONFUSIONS_SHOWN]:
        count = counts[truth, answer]
        share = count / outcome.confusions[truth].sum()
        names = outcome.languages[truth], outcome.languages[answer]
        rows.append([*names, str(count), f"{100 * share:.1f}"])
    return rows


def worst_mistakes(outcome: Outcome) -> np.ndarray:
    """The rows of the wrong answers that were given with most confidence."""
    decisions = outcome.trials.decisions
    answered = outcome.in_set & (decisions != OUT_OF_SET)
    wrong = np.flatnonzero(answered & (decisions != outcome.labels))
    confidences = outcome.probabilities[wrong].max(axis=1)
    return wrong[np.argsort(-confidences, kind="stable")][:_MISTAKES_SHOWN]


def mistake_rows(outcome: Outcome, mistakes: np.ndarray) -> Rows:
    names = outcome.utterances if outcome.paths is None else outcome.paths
    rows = [["utterance", "true language", "answer", "its probability %", "rank of the truth"]]
    for row in mistakes:
        rank = 1 + np.sum(outcome.llrs[row] > outcome.llrs[row, outcome.labels[row]])
        answer = outcome.languages[outcome.trials.decisions[row]]
        percent = f"{100 * outcome.probabilities[row].max():.1f}"
        rows.append([names[row], outcome.truths[row], answer, percent, str(rank)])
    return rows


def _excerpt(_: Utterance, blocks: Iterator[np.ndarray]) -> np.ndarray:
    samples, most = np.zeros(0, np.float32), _EXCERPT_SECONDS * _EXCERPT_RATE
    for block in blocks:
        samples = np.append(samples, block)
        if len(samples) >= most:
            break
    return samples[:most]


def write_excerpts(utterances: Sequence[Utterance], folder: Path) -> list[Path | None]:
    """Write the start of each as a WAV file, which any browser plays; None where that failed."""
    from lrtools.audio.encode import write_sound
    from lrtools.audio.utterances import map_utterances

    paths = [folder / f"mistake-{number:02}.wav" for number in range(1, _MISTAKES_SHOWN + 1)]
    written = {}
    numbered = [replace(one, key=str(index)) for index, one in enumerate(utterances)]
    for utterance, samples in map_utterances(_excerpt, numbered, _EXCERPT_RATE, None):
        if isinstance(samples, LrtoolsError):
            log.warning("the report has no player for a clip: %s", samples)
            continue
        index = int(utterance.key)
        write_sound(paths[index], samples, _EXCERPT_RATE, "WAV", "PCM_16")
        written[index] = paths[index]
    for stale in set(paths) - set(written.values()):  # From an earlier report of this name
        stale.unlink(missing_ok=True)
    return [written.get(index) for index in range(len(utterances))]
