"""Statistics to supervectors."""

import logging

import msgspec

from lrtools.formats.record import Lineage, Record
from lrtools.formats.table import Table
from lrtools.formats.table_writer import write_table
from lrtools.formats.ubm import read_ubm
from lrtools.runtime.threads import ordered_map
from lrtools.settings.pooling import SupervectorSettings
from lrtools.stages.inputs import joint_lineage, stats_for
from lrtools.stages.phi import read_phi
from lrtools.vectors.supervector import MapAdapter

log = logging.getLogger(__name__)


def supervector_lineage(settings: SupervectorSettings, phi_digest: str | None = None) -> Lineage:
    described = msgspec.to_builtins(settings)
    if phi_digest:
        del described["relevance"]
    return {"supervector": described, "phi": phi_digest}


def adapt(
    ubm_path: str, stats: str, vectors: str, settings: SupervectorSettings, phi_path: str | None
) -> None:
    ubm, table = read_ubm(ubm_path), Table(stats)
    phi = read_phi(phi_path, ubm) if phi_path else None
    phi_digest = phi.lineage["phi"] if phi else None
    lineage = joint_lineage(ubm, table) | supervector_lineage(settings, phi_digest)
    adapter = MapAdapter(ubm.model, settings, phi.model if phi else None)
    entries = stats_for(ubm, table, settings.needs_second_order)
    adapted = ordered_map(lambda entry: (entry[0], adapter(entry[1])), entries, batch=16)
    count = write_table(vectors, adapted, Record("map-adapt", None, lineage))
    log.info("%d %s supervectors", count, settings.kernel.upper())
