"""Estimating Φ, in one job or as accumulate and update steps over shards."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.lists import read_languages
from lrtools.formats.model_file import Stored, read_model, write_model
from lrtools.formats.record import Lineage, Record
from lrtools.formats.table import Entry, Table
from lrtools.formats.ubm import array_digest, read_ubm
from lrtools.settings.phi import PhiSettings
from lrtools.stages.inputs import joint_lineage, labelled_entries, stats_for
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.phi import PhiStats, accumulate, initial_phi, shrink_towards_utterances, update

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


def _describe(ubm: Gmm, phi: np.ndarray, settings: PhiSettings) -> str:
    relevance = ubm.variances / phi**2
    at_bound = np.isclose(relevance, settings.min_relevance)
    at_bound |= np.isclose(relevance, settings.max_relevance)
    low, median, high = np.percentile(relevance, [5, 50, 95])
    return (
        f"relevance {low:.3g} / {median:.3g} / {high:.3g} (5 % / median / 95 %), "
        f"{100 * at_bound.mean():.0f} % at a bound"
    )


def _update(ubm: Gmm, totals: PhiStats, settings: PhiSettings, name: str, label: str) -> np.ndarray:
    if not totals.num_utterances:
        raise LrtoolsError(f"{name} holds no speech; check the features")
    phi, tau = update(ubm, totals, settings)
    log.info("%sτ %.2f; %s", label, np.median(tau), _describe(ubm, phi, settings))
    return phi


def fit_phi(
    ubm: Gmm, read: Callable[[], Iterable[np.ndarray]], name: str, settings: PhiSettings
) -> np.ndarray:
    """Estimate Φ from statistics that each call of `read` streams anew."""
    phi = initial_phi(ubm, settings)
    for iteration in range(1, settings.num_iters + 1):
        totals = accumulate(ubm, phi, read())
        phi = _update(ubm, totals, settings, name, f"iteration {iteration}: ")
    return phi


def fit_phi_by_language(
    ubm: Gmm,
    entries: Iterable[Entry],
    languages: Mapping[str, str],
    name: str,
    settings: PhiSettings,
) -> np.ndarray:
    """One pass pools the statistics, and gives the Φ by utterance that little speech needs."""
    start = initial_phi(ubm, settings)
    if not settings.num_iters:
        return start
    pools: dict[str, np.ndarray] = {}

    def adding_to_pools() -> Iterator[np.ndarray]:
        for key, stats in entries:
            language = languages[key]
            pools[language] = np.add(pools.get(language, 0), stats, dtype=np.float64)
            yield stats

    totals = accumulate(ubm, start, adding_to_pools())
    by_utterance = _update(ubm, totals, settings, name, "by utterance: ")
    by_language = fit_phi(ubm, lambda: [pools[one] for one in sorted(pools)], name, settings)
    per_language = totals.num_utterances / len(pools)
    phi, trust = shrink_towards_utterances(ubm, by_language, by_utterance, per_language)
    log.info("Φ by language has the weight %.2f; %s", trust, _describe(ubm, phi, settings))
    return phi


def estimate_phi(
    ubm_path: str, stats: str, output: str, settings: PhiSettings, utt2lang: str | None
) -> None:
    ubm, table = read_ubm(ubm_path), Table(stats)
    lineage = joint_lineage(ubm, table)
    if utt2lang:
        languages = read_languages(utt2lang)
        entries = labelled_entries(stats_for(ubm, table), stats, languages, utt2lang)
        phi = fit_phi_by_language(ubm.model, entries, languages, stats, settings)
    else:
        with table.rereadable() as copy:
            phi = fit_phi(ubm.model, lambda: (s for _, s in stats_for(ubm, copy)), stats, settings)
    _write_phi(output, phi, "estimate-phi", settings, lineage)


def accumulate_shard(ubm_path: str, phi_path: str, stats: str, output: str) -> None:
    ubm, table = read_ubm(ubm_path), Table(stats)
    phi = read_phi(phi_path, ubm)
    record = Record("acc-phi", None, joint_lineage(ubm, phi, table))
    totals = accumulate(ubm.model, phi.model, (matrix for _, matrix in stats_for(ubm, table)))
    write_model(output, STATS_KIND, totals, record)


def update_phi(
    ubm_path: str, phi_path: str, shards: Sequence[str], output: str, settings: PhiSettings
) -> None:
    ubm = read_ubm(ubm_path)
    phi = read_phi(phi_path, ubm)
    totals = PhiStats.zeros(ubm.model)
    for path in shards:
        shard = read_model(path, STATS_KIND, PhiStats)
        joint_lineage(phi, shard)
        totals += shard.model
    updated = _update(ubm.model, totals, settings, ", ".join(shards), "")
    _write_phi(output, updated, "update-phi", settings, phi.lineage)
