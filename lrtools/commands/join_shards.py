import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile


@click.command("join-shards", cls=Command)
@click.argument("shards", type=InputPath, nargs=-1, required=True)
@click.argument("whole", type=OutputFile(None))
def command(shards: tuple[str, ...], whole: str) -> None:
    """Join SHARDS, which are scp files or score tables, into WHOLE, sorted by key.

    \b
    Example:
      lrtools join-shards stats.1.scp stats.2.scp joined.scp
    """
    from lrtools.formats.join import join_shards

    join_shards(shards, whole)
