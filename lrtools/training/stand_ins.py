"""What a model keeps of its training vectors, so that `adapt` can add languages to it."""

from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

import numpy as np

from lrtools.answers.model import OTHER
from lrtools.formats.table import Table
from lrtools.subsystem.stand_ins import StandIns, make_stand_ins
from lrtools.training.entries import Entry
from lrtools.training.subsystems import SubsystemPlan
from lrtools.training.work_dir import update_list

_PIECES = 1000  # In all, unless the languages are very many
_LEAST_PIECES_PER_LANGUAGE = 10
_MOST_BYTES = 150_000_000  # Of vectors in memory; long ones leave room for fewer pieces.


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

    def read(own: Sequence[Entry]) -> Iterator[np.ndarray]:
        for subsystem, locations in zip(subsystems, vectors, strict=True):
            lines = {entry.key: locations[entry.key] for entry in own}
            index = update_list(subsystem.folder / "stand_ins.scp", lines)
            yield np.array([vector for _, vector in Table(index).vectors()])

    entry_bytes = sum(matrix.nbytes for matrix in read(chosen[:1]))
    chosen = sorted(chosen, key=attrgetter("piece.rank"))[: _MOST_BYTES // entry_bytes]
    chosen.sort(key=attrgetter("fold", "speaker"))
    return make_stand_ins(dict(enumerate(read(chosen))), [one.language for one in chosen], seed)
