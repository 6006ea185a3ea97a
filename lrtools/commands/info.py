import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import TableName
from lrtools.commands.options import json_option


@click.command("info", cls=Command)
@click.argument("file", type=TableName)
@json_option
def command(file: str, as_json: bool) -> None:
    """Describe FILE and what made it: a model of any kind, a table, scores or a data directory.

    \b
    Example:
      lrtools info final.ubm
    """
    from lrtools.description import describe
    from lrtools.report.display import format_json, format_tree

    click.echo((format_json if as_json else format_tree)(describe(file)))
