"""Estimating Φ, in one job or as accumulate and update steps over shards."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.lists import read_languages
from lrtools.formats.model_file import Stored, read_model, write_model
from lrtools.formats.record import Lineage, Record
from lrtools.formats.table import Entry, Table
from lrtools.formats.ubm import array_digest, read_ubm
from lrtools.settings.phi import PhiSettings
from lrtools.stages.inputs import joint_lineage, labelled_entries, stats_for
from lrtools.vectors import phi as em
from lrtools.vectors.gmm.model import Gmm

log = logging.getLogger(__name__)

KIND = "phi"
STATS_KIND = "phi-stats"


def read_phi(path: str, ubm: Stored[Gmm]) -> Stored[np.ndarray]:
    phi = read_model(path, KIND, np.ndarray)
    joint_lineage(ubm, phi)
    if phi.model.shape != ubm.model.means.shape or not phi.model.all():
        raise LrtoolsError(f"{path} does not fit {ubm.name}; run estimate-phi with this UBM")
    return phi


def _write_phi(
    path: str, phi: np.ndarray, command: str, settings: PhiSettings, lineage: Lineage
) -> None:
    # Φ serves any statistics of its UBM, whatever transform they were made with.
    kept = {key: value for key, value in lineage.items() if key != "transform"}
    write_model(path, KIND, phi, Record(command, settings, kept | {"phi": array_digest(phi)}))


def _update(
    ubm: Gmm, phi: np.ndarray, totals: em.PhiStats, settings: PhiSettings, name: str, label: str
) -> np.ndarray:
    if not totals.count:
        raise LrtoolsError(f"{name} holds no speech; check the features")
    phi = em.maximise(ubm, phi, totals, settings)
    relevance = ubm.variances / phi**2
    least, most = 1.001 * settings.min_relevance, 0.999 * settings.max_relevance
    inside = (least < relevance) & (relevance < most)
    log.info(
        "%slog-likelihood %.4f; relevance %.3g / %.3g / %.3g (5 %% / median / 95 %%), "
        "%.0f %% at a bound",
        label,
        totals.log_likelihood / totals.count,
        *np.percentile(relevance, [5, 50, 95]),
        100 * (1 - inside.mean()),
    )
    return phi


def pool_by_language(entries: Iterable[Entry], languages: Mapping[str, str]) -> list[np.ndarray]:
    pools: dict[str, np.ndarray] = {}
    for key, stats in entries:
        pools[languages[key]] = np.add(pools.get(languages[key], 0), stats, dtype=np.float64)
    return [pools[language] for language in sorted(pools)]


def fit_phi(
    ubm: Gmm, read: Callable[[], Iterable[np.ndarray]], name: str, settings: PhiSettings
) -> np.ndarray:
    """Estimate Φ from statistics that each call of `read` streams anew."""
    phi = em.initial_phi(ubm, settings)
    for iteration in range(1, settings.num_iters + 1):
        totals = em.expect(ubm, phi, read())
        phi = _update(ubm, phi, totals, settings, name, f"iteration {iteration}: ")
    return phi


def estimate_phi(
    ubm_path: str, stats: str, output: str, settings: PhiSettings, utt2lang: str | None
) -> None:
    ubm, table = read_ubm(ubm_path), Table(stats)
    lineage = joint_lineage(ubm, table)
    if utt2lang:
        languages = read_languages(utt2lang)
        entries = labelled_entries(stats_for(ubm, table), stats, languages, utt2lang)
        pools = pool_by_language(entries, languages)
        phi = fit_phi(ubm.model, lambda: pools, stats, settings)
    else:
        with table.rereadable() as copy:
            phi = fit_phi(ubm.model, lambda: (s for _, s in stats_for(ubm, copy)), stats, settings)
    _write_phi(output, phi, "estimate-phi", settings, lineage)


def accumulate_shard(ubm_path: str, phi_path: str, stats: str, output: str) -> None:
    ubm, table = read_ubm(ubm_path), Table(stats)
    phi = read_phi(phi_path, ubm)
    record = Record("acc-phi", None, joint_lineage(ubm, phi, table))
    totals = em.expect(ubm.model, phi.model, (matrix for _, matrix in stats_for(ubm, table)))
    write_model(output, STATS_KIND, totals, record)


def update_phi(
    ubm_path: str, phi_path: str, shards: Sequence[str], output: str, settings: PhiSettings
) -> None:
    ubm = read_ubm(ubm_path)
    phi = read_phi(phi_path, ubm)
    totals = em.PhiStats.zeros(ubm.model)
    for path in shards:
        shard = read_model(path, STATS_KIND, em.PhiStats)
        joint_lineage(phi, shard)
        totals += shard.model
    updated = _update(ubm.model, phi.model, totals, settings, ", ".join(shards), "")
    _write_phi(output, updated, "update-phi", settings, phi.lineage)
