"""The folds of the cross-validation, which keep each speaker and recording together."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from lrtools.corpora.clip import Clip
from lrtools.corpora.groups import connected_groups, stratified_group_split
from lrtools.errors import name_some

log = logging.getLogger(__name__)

NUM_FOLDS = 5


def _split(languages: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    return stratified_group_split(languages.tolist(), groups, [1] * NUM_FOLDS, seed)


def _in_one_fold(languages: np.ndarray, folds: np.ndarray) -> list[str]:
    return [name for name in sorted(set(languages)) if len(set(folds[languages == name])) < 2]


def assign_folds(
    clips: Sequence[Clip], copies: Mapping[str, str], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each clip's fold, and its group of connected speakers and recordings.

    A language with a single speaker can only be divided by recording, or failing that by piece.
    """
    languages = np.array([clip.language for clip in clips])
    speakers = connected_groups(clips, copies)
    folds = _split(languages, speakers, seed)
    undivided = _in_one_fold(languages, folds)
    if not undivided:
        return folds, speakers
    log.warning(
        "%s: there is only one speaker or recording, so the model may learn the voice and be "
        "overconfident; add speakers",
        name_some(undivided),
    )
    recordings = connected_groups(clips, copies, by_speaker=False)
    for groups in (recordings, np.arange(len(clips))):
        for language in _in_one_fold(languages, folds):
            own = languages == language
            folds[own] = _split(languages[own], groups[own], seed)
    return folds, speakers
