import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile
from lrtools.commands.options import phi_options
from lrtools.settings.phi import PhiSettings


@click.command("update-phi", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("phi", type=InputPath)
@click.argument("totals", type=InputPath, nargs=-1, required=True)
@click.argument("next_phi", type=OutputFile("phi"))
@phi_options
def command(
    ubm: str, phi: str, totals: tuple[str, ...], next_phi: str, settings: PhiSettings
) -> None:
    """Sum the TOTALS that acc-phi wrote for PHI, and estimate NEXT_PHI from them.

    It accepts estimate-phi's options, so that both commands can read the same config file. Of
    these, it uses only --min-relevance and --max-relevance.

    \b
    Example:
      lrtools update-phi final.ubm final.phi 1.phi-acc 2.phi-acc next.phi
    """
    from lrtools.stages.phi import update_phi

    update_phi(ubm, phi, totals, next_phi, settings)
