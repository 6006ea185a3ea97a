"""Copying tables and UBMs into other forms."""

from lrtools.formats.record import Record
from lrtools.formats.table import Table
from lrtools.formats.table_writer import write_table
from lrtools.formats.ubm import read_ubm, write_diag_gmm, write_ubm


def copy_table(source: str, target: str, double: bool) -> None:
    table = Table(source)
    write_table(target, table, Record("copy-table", None, table.lineage), double)


def copy_ubm(source: str, target: str, form: str) -> None:
    ubm = read_ubm(source)
    record = Record("copy-ubm", None, ubm.lineage)
    if form == "lrtools":
        write_ubm(target, ubm.model, record)
    else:
        write_diag_gmm(target, ubm.model, record, text=form == "kaldi-text")
