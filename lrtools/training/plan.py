"""What to train on: pieces sampled within a budget, their shorter cuts, and their folds."""

import heapq
import logging
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from lrtools.corpora.clip import Clip
from lrtools.corpora.groups import deal, find_copies, link
from lrtools.corpora.pieces import NOMINAL_SECONDS, cut
from lrtools.errors import name_some

log = logging.getLogger(__name__)

NUM_FOLDS = 5
PIECE_SECONDS = 1.2 * NOMINAL_SECONDS[-1]
SECONDS_A_VECTOR = 9.0  # Memory follows the vectors, so each counts for this much of the budget.
_CUT_FROM = 2.2  # A piece yields a shorter cut if it is this many times as long.


@dataclass(frozen=True)
class View:
    """One vector's worth of a piece: all of it, a shorter cut, or an augmented copy."""

    seconds: float
    offset: float | None = None
    augmentation: str | None = None

    @property
    def is_whole(self) -> bool:
        return self.offset is None and not self.augmentation

    def key(self, piece_key: str) -> str:
        suffix = self.augmentation or f"{self.seconds:g}s"
        return piece_key if self.is_whole else f"{piece_key}/{suffix}"


@dataclass(frozen=True)
class Piece:
    clip: Clip
    views: tuple[View, ...]  # The whole one comes first.

    @property
    def cost(self) -> float:
        return max(self.views[0].seconds, SECONDS_A_VECTOR * len(self.views))


def _views(seconds: float, augmentations: Sequence[str]) -> tuple[View, ...]:
    shorter = [nominal for nominal in NOMINAL_SECONDS if _CUT_FROM * nominal <= seconds]
    cuts = [View(nominal, round((seconds - nominal) / 2, 2)) for nominal in shorter]
    return (View(seconds), *cuts, *(View(seconds, None, spec) for spec in augmentations))


def choose_pieces(
    clips: Sequence[Clip],
    seconds: Mapping[str, float],
    augmentations: Sequence[str],
    max_hours: float,
    seed: int,
) -> list[Piece]:
    """All the pieces if the budget allows; else equal shares by language and speaker."""
    by_voice: dict[str, dict[str, list[Piece]]] = defaultdict(lambda: defaultdict(list))
    for clip in clips:
        voice = clip.speaker or f"{clip.session or clip.path} {clip.utterance.channel}"
        for part, length in cut(clip, seconds[clip.key], PIECE_SECONDS):
            by_voice[clip.language][voice].append(Piece(part, _views(length, augmentations)))

    rng, queues = random.Random(seed), {}
    for language, voices in sorted(by_voice.items()):
        in_turn = rng.sample([*voices.values()], len(voices))
        shuffled = [rng.sample(own, len(own)) for own in in_turn]
        queues[language] = filter(None, chain.from_iterable(zip_longest(*shuffled)))
    chosen: list[Piece] = []
    left, spent = 3600 * max_hours, [(0.0, language) for language in queues]
    while spent and (left > 0 or len(chosen) < NUM_FOLDS * len(queues)):
        so_far, language = heapq.heappop(spent)
        if piece := next(queues[language], None):
            chosen.append(piece)
            left -= piece.cost
            heapq.heappush(spent, (so_far + piece.cost, language))
    total = sum(len(own) for voices in by_voice.values() for own in voices.values())
    if total > len(chosen):
        log.info(
            "sampled %d of %d pieces (%.1f of %.1f hours), evenly by language and speaker; "
            "--max-hours sets the budget",
            len(chosen),
            total,
            sum(p.views[0].seconds for p in chosen) / 3600,
            sum(seconds.values()) / 3600,
        )
    return sorted(chosen, key=lambda piece: piece.clip.key)


def _in_one_fold(languages: np.ndarray, folds: np.ndarray) -> list[str]:
    return [name for name in sorted(set(languages)) if len(set(folds[languages == name])) < 2]


def assign_folds(clips: Sequence[Clip], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each clip's fold, and its group of linked speakers and recordings.

    A language with a single voice can only be divided by recording, or failing that by piece.
    """
    languages, copies = np.array([clip.language for clip in clips]), find_copies(clips)
    voices = link(clips, copies)
    folds = deal(languages.tolist(), voices, [1] * NUM_FOLDS, seed)
    if lacking := _in_one_fold(languages, folds):
        log.warning(
            "%s: one speaker or recording is all there is, so the model may learn the voice and be "
            "overconfident; add speakers",
            name_some(lacking),
        )
    for groups in (link(clips, copies, by_speaker=False), np.arange(len(clips))) if lacking else ():
        for language in _in_one_fold(languages, folds):
            own = languages == language
            folds[own] = deal(languages[own].tolist(), groups[own], [1] * NUM_FOLDS, seed)
    return folds, voices
