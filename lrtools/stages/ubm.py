"""Training the UBM, in one job or as accumulate and update steps over shards."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.model_file import read_model, write_model
from lrtools.formats.record import Record
from lrtools.formats.table import Entry, Table
from lrtools.formats.ubm import read_ubm, write_ubm
from lrtools.runtime.processes import map_in_batches
from lrtools.runtime.progress import progress
from lrtools.settings.ubm import UbmSettings
from lrtools.stages.inputs import features_for, joint_lineage
from lrtools.vectors.gmm import em
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.start import grow_gmm, sample_frames
from lrtools.vectors.gmm.whitening import fit_whitening

log = logging.getLogger(__name__)

STATS_KIND = "ubm-stats"
MIN_FRAMES_PER_COMPONENT = 5
_SAMPLE_COPIES = 2.25  # The reservoir of `sample_frames`, and the sample that is taken from it


def ubm_memory(settings: UbmSettings, frame_dimension: int, num_frames: float) -> float:
    """Bytes that `train_ubm` needs. They follow the sample for the start, not the corpus."""
    return _SAMPLE_COPIES * 4 * frame_dimension * min(settings.init_frames, num_frames)


def _map_batches(
    function: Callable[[Iterable[np.ndarray]], em.UbmStats], chunks: Iterable[np.ndarray]
) -> Iterable[em.UbmStats]:
    return map_in_batches(function, chunks, lambda chunk: chunk.nbytes)


def _spoken(entries: Iterable[Entry]) -> Iterable[np.ndarray]:
    return (frames for _, frames in entries if len(frames))


def _update(earlier: Gmm, totals: em.UbmStats, variance_floor: float, label: str) -> Gmm:
    gmm, revived = em.maximise(totals, variance_floor)
    log.info(
        "%slog-likelihood %.4f per frame over %.0f frames%s",
        label,
        totals.mean_log_likelihood,
        totals.num_frames,
        f"; revived {revived} dead components" if revived else "",
    )
    return replace(gmm, whitening=earlier.whitening)


def _start(entries: Iterable[Entry], name: str, settings: UbmSettings) -> Gmm:
    num_frames = 0

    def counted() -> Iterator[Entry]:
        nonlocal num_frames
        for key, frames in entries:
            num_frames += len(frames)
            yield key, frames

    count = max(settings.init_frames, MIN_FRAMES_PER_COMPONENT * settings.num_components)
    sample = sample_frames(counted(), count, settings.seed)
    size = settings.components_for(num_frames)
    if len(sample) < MIN_FRAMES_PER_COMPONENT * size:
        raise LrtoolsError(
            f"{name} has {len(sample)} speech frames, and {size} components need at least "
            f"{MIN_FRAMES_PER_COMPONENT * size}; add speech or lower --num-components"
        )
    whitening = fit_whitening(sample, settings.whiten) if settings.whiten else None
    sized = msgspec.structs.replace(settings, num_components=size)
    gmm = grow_gmm(whitening(sample) if whitening else sample, sized, _map_batches)
    return replace(gmm, whitening=whitening)


def fit_ubm(read: Callable[[], Iterable[Entry]], name: str, settings: UbmSettings) -> Gmm:
    """Train on features that each call of `read` streams anew."""
    gmm = _start(read(), name, settings)
    for iteration in range(1, settings.num_iters + 1):
        totals = em.expect(gmm, _spoken(read()), _map_batches)
        gmm = _update(gmm, totals, settings.variance_floor, f"iteration {iteration}: ")
    return gmm


def train_ubm(feats: str, ubm: str, settings: UbmSettings) -> None:
    with Table(feats).rereadable() as table:
        gmm = fit_ubm(
            lambda: progress(table.matrices(), "utterances", table.length), feats, settings
        )
    write_ubm(ubm, gmm, Record("train-ubm", settings, table.lineage))


def accumulate_shard(ubm_path: str, feats: str, output: str) -> None:
    ubm, table = read_ubm(ubm_path), Table(feats)
    record = Record("acc-ubm", None, joint_lineage(ubm, table))
    totals = em.expect(ubm.model, _spoken(features_for(ubm, table)), _map_batches)
    write_model(output, STATS_KIND, totals, record)


def update_ubm(ubm_path: str, shards: Sequence[str], output: str, settings: UbmSettings) -> None:
    ubm = read_ubm(ubm_path)
    totals, lineage = None, ubm.lineage
    for path in shards:
        shard = read_model(path, STATS_KIND, em.UbmStats)
        lineage = joint_lineage(ubm, shard)
        totals = shard.model if totals is None else totals + shard.model
    if totals is None or not totals.num_frames:
        raise LrtoolsError(f"{', '.join(shards)}: no speech was accumulated; check the features")
    record = Record("update-ubm", {"variance-floor": settings.variance_floor}, lineage)
    write_ubm(output, _update(ubm.model, totals, settings.variance_floor, ""), record)
