"""What a model keeps of its training vectors, so that `adapt` can add languages to it."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from pathlib import Path

import numpy as np

from lrtools.answers.model import OTHER
from lrtools.formats.table import Table
from lrtools.subsystem.stand_ins import StandIns, make_stand_ins
from lrtools.training.entries import Entry
from lrtools.training.subsystems import SubsystemPlan
from lrtools.training.work_dir import update_list

_PIECES = 1000  # In all, unless the languages are very many
_LEAST_PIECES_PER_LANGUAGE = 10


def sample_stand_ins(
    entries: Sequence[Entry],
    subsystems: Sequence[SubsystemPlan],
    vectors: Sequence[Mapping[str, str]],
    seed: int,
) -> StandIns:
    """Changed copies are among them, so that a new language is not learnt as a new channel."""
    num_languages = len({entry.language for entry in entries})
    most = max(_LEAST_PIECES_PER_LANGUAGE, _PIECES // num_languages)
    # The out-of-set clips may hold the very language that is added later.
    chosen = [one for one in entries if one.piece.rank < most and one.language != OTHER]
    chosen.sort(key=attrgetter("fold", "speaker"))

    def read(folder: Path, locations: Mapping[str, str]) -> np.ndarray:
        index = update_list(folder / "stand_ins.scp", {e.key: locations[e.key] for e in chosen})
        return np.array([vector for _, vector in Table(index).vectors()])

    matrices = map(read, (one.folder for one in subsystems), vectors)
    return make_stand_ins(dict(enumerate(matrices)), [one.language for one in chosen], seed)
