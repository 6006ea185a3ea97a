import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputTable, TableName


@click.command("extract-ivectors", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("extractor", type=InputPath)
@click.argument("stats", type=TableName)
@click.argument("vectors", type=OutputTable("vectors"))
def command(ubm: str, extractor: str, stats: str, vectors: str) -> None:
    """Write an i-vector of unit length for each utterance in STATS.

    \b
    Example:
      lrtools extract-ivectors final.ubm final.ie stats.scp ivectors.scp
    """
    from lrtools.stages.ivectors import extract_ivectors

    extract_ivectors(ubm, extractor, stats, vectors)
