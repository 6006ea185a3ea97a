"""The rows of the training matrix: which vector is which."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.training.extraction import Extracted
from lrtools.training.plan import Piece, assign_folds

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rows:
    """The views that hold speech, in the order of the tables."""

    keys: tuple[str, ...]
    classes: tuple[str, ...]
    labels: np.ndarray
    folds: np.ndarray
    has_speaker: np.ndarray
    voices: np.ndarray  # Groups of linked speakers and recordings
    seconds: np.ndarray
    speech_seconds: np.ndarray
    is_whole: np.ndarray
    is_augmented: np.ndarray


def list_rows(
    pieces: Sequence[Piece], extracted: Extracted, classes: tuple[str, ...], corpus: str, seed: int
) -> Rows:
    speech = {key: float(seconds[0]) for key, seconds in extracted.entries(None)}
    if silent := [piece.clip.key for piece in pieces if speech.get(piece.clip.key) == 0]:
        log.warning("left out %d piece(s) with no speech: %s", len(silent), name_some(silent))
    pieces = [piece for piece in pieces if speech.get(piece.clip.key)]
    counts = Counter(piece.clip.language for piece in pieces)
    if scarce := [name for name in classes if counts[name] < 2]:
        raise LrtoolsError(
            f"{corpus} has fewer than two clips with speech for {name_some(scarce)}; add more, or "
            "correct or remove the label"
        )
    folds, voices = assign_folds([piece.clip for piece in pieces], seed)
    views = {
        view.key(p.clip.key): (index, view) for index, p in enumerate(pieces) for view in p.views
    }
    keys = tuple(key for key, seconds in speech.items() if seconds and key in views)
    owners, own_views = [views[key][0] for key in keys], [views[key][1] for key in keys]
    return Rows(
        keys,
        classes,
        labels=np.array([classes.index(piece.clip.language) for piece in pieces])[owners],
        folds=folds[owners],
        has_speaker=np.array([bool(piece.clip.speaker) for piece in pieces])[owners],
        voices=voices[owners],
        seconds=np.array([view.seconds for view in own_views]),
        speech_seconds=np.array([speech[key] for key in keys]),
        is_whole=np.array([view.is_whole for view in own_views]),
        is_augmented=np.array([bool(view.augmentation) for view in own_views]),
    )
