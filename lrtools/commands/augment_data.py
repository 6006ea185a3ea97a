import logging

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, NameList, OutputDir
from lrtools.commands.options import seed_option, skip_bad_option


@click.command("augment-data", cls=Command)
@click.argument("data_dir", type=InputPath)
@click.argument("output_dir", type=OutputDir)
@click.option(
    "--copies",
    type=NameList,
    default="speed0.9,speed1.1",
    help="Each of speed0.9, noise15 (SNR in dB), telephone (band and mu-law), "
    "or several joined by +.",
)
@click.option(
    "--sample-rate",
    type=click.IntRange(4000, 96000),
    metavar="HZ",
    default=8000,
    help="Of the copies.",
)
@seed_option
@skip_bad_option
def command(
    data_dir: str,
    output_dir: str,
    copies: tuple[str, ...],
    sample_rate: int,
    seed: int,
    skip_bad: bool,
) -> None:
    """Write changed copies of DATA_DIR's audio, and their lists, into OUTPUT_DIR.

    A copy keeps its speaker. combine-data joins the copies to the originals.

    \b
    Example:
      lrtools augment-data --copies speed0.9,noise10+telephone data/dev data/dev_changed
    """
    from lrtools.stages.data.augment import augment_data

    count = augment_data(data_dir, output_dir, copies, sample_rate, seed, skip_bad)
    logging.getLogger(__name__).info("%d utterances in %s", count, output_dir)
