"""The disk, memory and time that training will need, said before it starts."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from lrtools.errors import LrtoolsError
from lrtools.runtime.memory import describe_bytes, require_memory
from lrtools.runtime.threads import num_threads
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.preset import SubsystemSettings
from lrtools.training.plan import NUM_FOLDS, Piece
from lrtools.training.subsystem import num_components

log = logging.getLogger(__name__)

# Rough rates of one core, in seconds of work for a second of audio, and in operations a second
_DECODING, _FRONT_END, _ENCODER = 1 / 500, 1 / 3000, 1 / 25
_PRODUCT_RATE, _SOLVER_RATE = 5e10, 2e8
_EMBEDDING_SIZE, _BASE_BYTES, _ENCODER_BYTES = 5120, 3e8, 7e8


def _vector_size(settings: SubsystemSettings, components: int) -> int:
    if settings.encoder or settings.ivector:
        return settings.ivector.dimension if settings.ivector else _EMBEDDING_SIZE
    halves = 2 if settings.supervector.variance_weight else 1
    return halves * components * settings.front_end.dimension


def announce_needs(
    pieces: Sequence[Piece], subsystems: Sequence[SubsystemSettings], work: Path
) -> None:
    """Log the estimates, and refuse at once what the machine cannot hold."""
    audio = sum(piece.views[0].seconds for piece in pieces)
    viewed = sum(view.seconds for piece in pieces for view in piece.views)
    count = sum(len(piece.views) for piece in pieces)
    num_languages = len({piece.clip.language for piece in pieces})
    disk, memory, seconds = 0.0, 0.0, audio * _DECODING
    for settings in subsystems:
        components, dimension = num_components(settings, audio), settings.front_end.dimension
        size = _vector_size(settings, components)
        # The vectors and one fold of them; the Gram matrix and four folds of it
        memory = max(memory, 5 * count * size * len(settings.classifiers) + 13 * count**2)
        seconds += count**2 * (size / _PRODUCT_RATE + NUM_FOLDS * num_languages / _SOLVER_RATE)
        if settings.encoder:
            disk, seconds = disk + 4 * count * size, seconds + viewed * _ENCODER
        else:
            passes = 4 + settings.ubm.num_iters + (settings.phi.num_iters if settings.phi else 0)
            frames = viewed * FRAMES_PER_SECOND * (3 if settings.front_end.speed_spread else 1)
            disk += 4 * frames * dimension
            operations = passes * 10 * frames * components * dimension
            seconds += viewed * _FRONT_END + operations / _PRODUCT_RATE
    memory += _BASE_BYTES + _ENCODER_BYTES * any(settings.encoder for settings in subsystems)

    sizes = num_languages, audio / 3600, len(pieces), count
    log.info("%d languages, %.1f hours in %d pieces, %d vectors", *sizes)
    log.info(
        "this needs about %s of disk in %s, %s of memory, and %d minute(s) on %d core(s)",
        describe_bytes(disk),
        work,
        describe_bytes(memory),
        max(1, round(seconds / num_threads() / 60)),
        num_threads(),
    )
    require_memory(memory, f"{count} vectors (see --max-hours)")
    written = sum(path.stat().st_size for path in work.glob("features/*"))  # By an earlier run
    room = shutil.disk_usage(work).free + written
    if disk > room:
        raise LrtoolsError(
            f"{work} has {describe_bytes(room)} free; give another --work-dir, or lower --max-hours"
        )
