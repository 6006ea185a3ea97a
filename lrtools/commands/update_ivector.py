import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile


@click.command("update-ivector", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("extractor", type=InputPath)
@click.argument("totals", type=InputPath, nargs=-1, required=True)
@click.argument("next_extractor", type=OutputFile("ivector-extractor"))
def command(ubm: str, extractor: str, totals: tuple[str, ...], next_extractor: str) -> None:
    """Sum the TOTALS that acc-ivector wrote for EXTRACTOR, and write NEXT_EXTRACTOR (the M step).

    \b
    Example:
      lrtools update-ivector final.ubm final.ie 1.ie-acc 2.ie-acc next.ie
    """
    from lrtools.stages.ivectors import update_extractor

    update_extractor(ubm, extractor, totals, next_extractor)
