import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import OutputTable, TableName


@click.command("copy-table", cls=Command)
@click.argument("table", type=TableName)
@click.argument("copy", type=OutputTable("table"))
@click.option("--double", is_flag=True, help="Write float64, not float32.")
def command(table: str, copy: str, double: bool) -> None:
    """Copy the Kaldi TABLE, in whatever form it has, to COPY.

    \b
    Example:
      lrtools copy-table feats.scp ark,t:feats.txt
    """
    from lrtools.formats.conversion import copy_table

    copy_table(table, copy, double)
