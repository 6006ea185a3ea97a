import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile
from lrtools.commands.options import ubm_options
from lrtools.settings.ubm import UbmSettings


@click.command("update-ubm", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("totals", type=InputPath, nargs=-1, required=True)
@click.argument("next_ubm", type=OutputFile("ubm"))
@ubm_options
def command(ubm: str, totals: tuple[str, ...], next_ubm: str, settings: UbmSettings) -> None:
    """Sum the TOTALS that acc-ubm wrote for UBM, do the M step, and write NEXT_UBM.

    It accepts train-ubm's options, so that both commands can read the same config file. Of these,
    it uses only --variance-floor.

    \b
    Example:
      lrtools update-ubm final.ubm 1.acc 2.acc next.ubm
    """
    from lrtools.stages.ubm import update_ubm

    update_ubm(ubm, totals, next_ubm, settings)
