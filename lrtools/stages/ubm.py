"""Training the UBM, in one job or as accumulate and update steps over shards."""

import logging
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.model_file import read_model, write_model
from lrtools.formats.record import Record
from lrtools.formats.table import Entry, Table
from lrtools.formats.ubm import read_ubm, write_ubm
from lrtools.runtime.progress import progress
from lrtools.settings.ubm import UbmSettings
from lrtools.stages.inputs import features_for, joint_lineage
from lrtools.vectors.gmm import em
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.start import grow_gmm, sample_frames

log = logging.getLogger(__name__)

STATS_KIND = "ubm-stats"
MIN_FRAMES_A_COMPONENT = 5


def _spoken(entries: Iterable[Entry]) -> Iterable[np.ndarray]:
    return (frames for _, frames in entries if len(frames))


def _update(totals: em.UbmStats, variance_floor: float, label: str) -> Gmm:
    gmm, revived = em.maximise(totals, variance_floor)
    log.info(
        "%slog-likelihood %.4f a frame over %.0f frames%s",
        label,
        totals.mean_log_likelihood,
        totals.num_frames,
        f"; revived {revived} dead components" if revived else "",
    )
    return gmm


def fit_ubm(read: Callable[[], Iterable[Entry]], name: str, settings: UbmSettings) -> Gmm:
    """Train on features that each call of `read` streams anew."""
    needed = MIN_FRAMES_A_COMPONENT * settings.num_components
    sample = sample_frames(read(), max(settings.init_frames, needed), settings.seed)
    if len(sample) < needed:
        raise LrtoolsError(
            f"{name} has {len(sample)} speech frames, and {settings.num_components} components "
            f"need at least {needed}; add speech or lower --num-components"
        )
    gmm = grow_gmm(sample, settings)
    del sample
    for iteration in range(1, settings.num_iters + 1):
        totals = em.expect(gmm, _spoken(read()))
        gmm = _update(totals, settings.variance_floor, f"iteration {iteration}: ")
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
    write_model(output, STATS_KIND, em.expect(ubm.model, _spoken(features_for(ubm, table))), record)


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
    write_ubm(output, _update(totals, settings.variance_floor, ""), record)
