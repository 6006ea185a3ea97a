import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import OutputFile, TableName
from lrtools.commands.options import ubm_options
from lrtools.settings.ubm import UbmSettings


@click.command("train-ubm", cls=Command)
@click.argument("feats", type=TableName)
@click.argument("ubm", type=OutputFile("ubm"))
@ubm_options
def command(feats: str, ubm: str, settings: UbmSettings) -> None:
    """Train a diagonal GMM on FEATS by EM, and write it to UBM.

    \b
    Example:
      train-ubm --num-components 16 feats.scp final.ubm
    """
    from lrtools.stages.ubm import train_ubm

    train_ubm(feats, ubm, settings)
