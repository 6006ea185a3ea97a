"""The entries of the tables that hold speech, and what training knows about each."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lrtools.errors import LrtoolsError, name_some
from lrtools.stages.copies import copy_key
from lrtools.training.folds import assign_folds
from lrtools.training.plan import Copy, Piece

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Entry:
    """A piece itself, or one of its copies."""

    key: str
    piece: Piece
    copy: Copy | None
    speech_seconds: float
    fold: int
    speaker: int  # A group of connected speakers and recordings

    @property
    def language(self) -> str:
        return self.piece.clip.language

    @property
    def seconds(self) -> float:
        return self.copy.seconds if self.copy else self.piece.seconds

    @property
    def is_changed(self) -> bool:
        return bool(self.copy and self.copy.is_changed)

    @property
    def is_trained_on(self) -> bool:
        return not self.copy or self.copy.is_trained_on

    @property
    def is_calibrated_on(self) -> bool:
        return not self.copy or self.copy.is_calibrated_on


def require_speech(pieces: Sequence[Piece], classes: Sequence[str], corpus: str) -> None:
    counts = Counter(piece.clip.language for piece in pieces)
    if scarce := [name for name in classes if counts[name] < 2]:
        raise LrtoolsError(
            f"{corpus} has fewer than two clips with speech for {name_some(scarce)}; add more, or "
            "correct or remove the label"
        )


def with_speech(pieces: Sequence[Piece], speech_seconds: Mapping[str, float]) -> list[Piece]:
    if silent := [piece.clip.key for piece in pieces if speech_seconds.get(piece.clip.key) == 0]:
        log.warning("left out %d piece(s) with no speech: %s", len(silent), name_some(silent))
    return [piece for piece in pieces if speech_seconds.get(piece.clip.key)]


def list_entries(
    pieces: Sequence[Piece],
    speech_seconds: Mapping[str, float],
    identical_files: Mapping[str, str],
    seed: int,
) -> list[Entry]:
    folds, speakers = assign_folds([piece.clip for piece in pieces], identical_files, seed)
    entries = []
    for piece, fold, speaker in zip(pieces, folds.tolist(), speakers.tolist(), strict=True):
        for copy in (None, *piece.copies):
            key = copy_key(piece.clip.key, copy.change) if copy else piece.clip.key
            if speech_seconds[key]:
                entries.append(Entry(key, piece, copy, speech_seconds[key], fold, speaker))
    return entries
