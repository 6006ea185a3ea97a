import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName
from lrtools.commands.options import settings_options
from lrtools.settings.pooling import IvectorSettings


@click.command("train-ivector", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("stats", type=TableName)
@click.argument("extractor", type=OutputFile("ivector-extractor"))
@settings_options(
    IvectorSettings,
    dimension="The dimension of the i-vectors.",
    num_iters="The number of EM iterations.",
    seed="The random seed for the initial matrix.",
)
def command(ubm: str, stats: str, extractor: str, settings: IvectorSettings) -> None:
    """Train the total-variability matrix on STATS, and write it to EXTRACTOR.

    \b
    Example:
      lrtools train-ivector --dimension 20 final.ubm stats.scp final.ie
    """
    from lrtools.stages.ivectors import train_extractor

    train_extractor(ubm, stats, extractor, settings)
