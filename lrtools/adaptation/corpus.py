"""The pieces of the user's corpus that adaptation learns from."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lrtools.answers.model import ModelContents
from lrtools.corpora.clip import Clip
from lrtools.corpora.digests import recording_digests
from lrtools.corpora.pieces import cut
from lrtools.errors import LrtoolsError, name_some
from lrtools.languages import find_language
from lrtools.settings.preset import Preset, SubsystemTables
from lrtools.stages.copies import CHANNEL
from lrtools.subsystem.trained import TransformedSubsystem
from lrtools.training.corpus import read_without_eval
from lrtools.training.plan import PIECE_SECONDS, Piece, plan_pieces

log = logging.getLogger(__name__)

LEAST_PIECES_OF_NEW = 5
_MOST_PIECES = 2000  # In all; the regression's time grows with the cube of their number.
_LEAST_SHARE, _MOST_SHARE = 20, 200  # Pieces of one language
_WINDOWS_PER_PIECE = 1.5  # Up to here, the model scores speech as one window.


def read_clips(model: ModelContents, corpus: str, allow_commands: bool) -> list[Clip]:
    """All but the eval split, with the model's own label for each language that it knows."""
    clips = read_without_eval(corpus, allow_commands)
    if not clips:
        raise LrtoolsError(f"{corpus} has no clips outside its eval split; give some")
    known, labels = model.calibration.languages, {}
    for name in sorted({clip.language for clip in clips}):
        labels[name] = name if name in known else find_language(name, known) or name
        if labels[name] != name:
            log.info("%s is the model's %s", name, labels[name])
    new = sorted(set(labels.values()) - set(known))
    if new and any(isinstance(one, TransformedSubsystem) for one in model.subsystems):
        raise LrtoolsError(
            f"the model cannot take a new language ({name_some(new)}), because it has a trained "
            "feature transform per language; remove those clips, or train it again with them"
        )
    return [replace(clip, language=labels[clip.language]) for clip in clips]


def without_training_clips(model: ModelContents, clips: Sequence[Clip]) -> list[Clip]:
    """The model scores its own training audio too well for anything to be learnt from that."""
    if not model.recordings:
        return list(clips)
    is_seen = np.isin(recording_digests(clips, model.recordings.method), model.recordings.digests)
    is_seen &= np.isin([clip.language for clip in clips], model.calibration.languages)
    if is_seen.any():
        log.warning("left out %d clip(s) that the model was trained on", is_seen.sum())
    return [clip for clip, seen in zip(clips, is_seen, strict=True) if not seen]


def choose_pieces(
    model: ModelContents, clips: Sequence[Clip], seconds: dict[str, float], seed: int
) -> list[Piece]:
    """Pieces of about one window. Those of a new language also pass through a random channel."""
    longest = _WINDOWS_PER_PIECE * (model.window_seconds or PIECE_SECONDS)
    parts = [part for clip in clips for part in cut(clip, seconds[clip.key], longest)]
    lengths = {clip.key: length for clip, length in parts}
    languages = sorted({clip.language for clip in clips})
    share = int(np.clip(_MOST_PIECES // len(languages), _LEAST_SHARE, _MOST_SHARE))
    pieces = []
    for language in languages:
        changes = () if language in model.calibration.languages else (CHANNEL,)
        # Of a preset, the plan reads only which copies to make.
        copies = Preset((SubsystemTables("unused"),), augment=changes, changed_pieces=0)
        own = [clip for clip, _ in parts if clip.language == language]
        pieces += plan_pieces(own, lengths, copies, seed)[language][:share]
    if len(pieces) < len(parts):
        message = "using %d of the %d pieces, at most %d per language; train can use them all"
        log.warning(message, len(pieces), len(parts), share)
    return pieces


def require_enough(pieces: Sequence[Piece], new_languages: Sequence[str], corpus: str) -> None:
    counts = Counter(piece.clip.language for piece in pieces)
    if scarce := [name for name in new_languages if counts[name] < LEAST_PIECES_OF_NEW]:
        raise LrtoolsError(
            f"{corpus} has fewer than {LEAST_PIECES_OF_NEW} clips with speech for "
            f"{name_some(scarce)}, which the model lacks; add more (20 are enough), or correct "
            "or remove the label"
        )
