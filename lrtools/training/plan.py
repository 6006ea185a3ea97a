"""What to train on: the corpus in pieces, each with its copies, in an order fair to speakers."""

import heapq
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from lrtools.corpora.clip import Clip
from lrtools.corpora.pieces import NOMINAL_SECONDS, cut
from lrtools.settings.preset import Preset
from lrtools.stages.copies import CHANNEL

PIECE_SECONDS = 1.2 * NOMINAL_SECONDS[-1]
MIN_PIECES = 5  # Per language, however small --max-hours is
_CUT_FROM = 2.2  # A piece yields a shorter cut if it is this many times as long.


@dataclass(frozen=True, slots=True)
class Copy:
    change: str  # As `augment-data --copies` takes it
    seconds: float
    is_trained_on: bool = True
    is_calibrated_on: bool = True

    @property
    def is_changed(self) -> bool:
        return CHANNEL in self.change


@dataclass(frozen=True, slots=True)
class Piece:
    clip: Clip
    seconds: float
    rank: int  # Its place in its language's order
    copies: tuple[Copy, ...]

    @property
    def seconds_with_copies(self) -> float:
        return self.seconds + sum(copy.seconds for copy in self.copies)


def _copies(seconds: float, rank: int, preset: Preset) -> tuple[Copy, ...]:
    shorter = [nominal for nominal in NOMINAL_SECONDS if _CUT_FROM * nominal <= seconds]
    cuts = [Copy(f"middle{nominal}", nominal) for nominal in shorter]
    copies = {copy.change: copy for copy in cuts}
    for change in preset.augment:
        copies.setdefault(change, Copy(change, seconds, is_calibrated_on=change == CHANNEL))
    if rank < preset.changed_pieces:
        lengths = {CHANNEL: seconds} | {f"{one.change}+{CHANNEL}": one.seconds for one in cuts}
        for change, length in lengths.items():
            copies.setdefault(change, Copy(change, length, is_trained_on=False))
    return tuple(copies.values())


def _speakers_in_turn(
    clips: Sequence[Clip], seconds: Mapping[str, float], rng: random.Random
) -> list[tuple[Clip, float]]:
    """The pieces in a random order that takes one from each speaker before any second one."""
    by_speaker: dict[str, list[tuple[Clip, float]]] = defaultdict(list)
    for clip in clips:
        speaker = clip.speaker or f"{clip.session or clip.path} {clip.utterance.channel}"
        by_speaker[speaker] += cut(clip, seconds[clip.key], PIECE_SECONDS)
    queues = list(by_speaker.values())
    rng.shuffle(queues)
    for queue in by_speaker.values():
        rng.shuffle(queue)
    return [piece for piece in chain.from_iterable(zip_longest(*queues)) if piece]


def plan_pieces(
    clips: Sequence[Clip], seconds: Mapping[str, float], preset: Preset, seed: int
) -> dict[str, list[Piece]]:
    """Each language's pieces by rank. They depend on no other language, so their work is reused."""
    by_language = defaultdict(list)
    for clip in clips:
        by_language[clip.language].append(clip)
    plan = {}
    for language, own in sorted(by_language.items()):
        ordered = _speakers_in_turn(own, seconds, random.Random(f"{seed} {language}"))
        plan[language] = [
            Piece(clip, length, rank, _copies(length, rank, preset))
            for rank, (clip, length) in enumerate(ordered)
        ]
    return plan


def hours_of(plan: Mapping[str, Sequence[Piece]]) -> float:
    return sum(piece.seconds for pieces in plan.values() for piece in pieces) / 3600


def limit_hours(plan: Mapping[str, list[Piece]], hours: float) -> dict[str, list[Piece]]:
    """Equal shares for the languages. What a small language leaves goes to the others."""
    counts = {language: min(MIN_PIECES, len(pieces)) for language, pieces in plan.items()}
    taken = [(sum(p.seconds for p in plan[name][:count]), name) for name, count in counts.items()]
    left = 3600 * hours - sum(seconds for seconds, _ in taken)
    heapq.heapify(taken)
    while taken:
        seconds, language = heapq.heappop(taken)  # The language that has least so far
        if counts[language] == len(plan[language]):
            continue
        length = plan[language][counts[language]].seconds
        if length <= left:
            counts[language] += 1
            left -= length
            heapq.heappush(taken, (seconds + length, language))
    return {language: plan[language][:count] for language, count in counts.items()}
