"""From the shards to each subsystem's vectors. Only the frames of the sample are ever stored."""

from collections import defaultdict
from collections.abc import Sequence

from lrtools.training.entries import require_speech
from lrtools.training.needs import Needs
from lrtools.training.plan import Piece
from lrtools.training.poolings import FEATS_NAME
from lrtools.training.shards import Shard
from lrtools.training.subsystems import SubsystemPlan
from lrtools.training.tables import TableKind, Tables
from lrtools.training.work_dir import update_list


def _vector_kind(tables: Tables, subsystem: SubsystemPlan) -> TableKind:
    return tables.of_vectors(subsystem.name, subsystem.source.settings, subsystem.pooling.parts())


def _train_poolings(
    tables: Tables,
    subsystems: Sequence[SubsystemPlan],
    sample: Sequence[Shard],
    pieces: Sequence[Piece],
    memory: float,
) -> None:
    steps = defaultdict(list)
    for subsystem in subsystems:
        locations = tables.of_frames(subsystem.source.settings).locations(sample)
        own = {piece.clip.key: locations[piece.clip.key] for piece in pieces}
        update_list(subsystem.folder / FEATS_NAME, own)
        for name, call in subsystem.pooling.steps(subsystem.sample(pieces)).items():
            steps[name].append(call)
    for name, calls in steps.items():
        tables.runner.run(name, calls, memory)


def make_vectors(
    tables: Tables,
    shards: Sequence[Shard],
    subsystems: Sequence[SubsystemPlan],
    needs: Needs,
    corpus: str,
) -> list[TableKind]:
    """Make a table in every shard for each subsystem, and return what names those tables."""
    sample = [shard for shard in shards if shard.in_sample]
    rest = [shard for shard in shards if not shard.in_sample]
    trained = [one for one in subsystems if one.stores_frames]
    kinds = [tables.of_frames(one.source.settings) for one in trained]
    kinds += [_vector_kind(tables, one) for one in subsystems if not one.stores_frames]
    tables.extract("audio of the sample", sample, kinds)

    speech_seconds = tables.speech_seconds(sample)
    sampled = [piece for shard in sample for piece in shard.pieces]
    spoken = [piece for piece in sampled if speech_seconds.get(piece.clip.key)]
    unheard = [piece for shard in rest for piece in shard.pieces]
    require_speech(spoken + unheard, sorted({piece.clip.language for piece in sampled}), corpus)

    _train_poolings(tables, trained, sample, spoken, needs.pooling_memory)
    tables.pool(sample, [_vector_kind(tables, one) for one in trained])
    kinds = [_vector_kind(tables, one) for one in subsystems]
    tables.extract("the other audio", rest, kinds)
    return kinds
