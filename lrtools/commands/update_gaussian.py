import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile


@click.command("update-gaussian", cls=Command)
@click.argument("means", type=InputPath)
@click.argument("totals", type=InputPath, nargs=-1, required=True)
@click.argument("classifier", type=OutputFile("classifier"))
def command(means: str, totals: tuple[str, ...], classifier: str) -> None:
    """Sum the TOTALS that acc-gaussian wrote for MEANS, and write the Gaussian back end.

    \b
    Example:
      lrtools update-gaussian gaussian.means 1.gaussian-acc 2.gaussian-acc sharded.gaussian
    """
    from lrtools.stages.gaussian import update_gaussian

    update_gaussian(means, totals, classifier)
