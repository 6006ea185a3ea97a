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
    help="The copies to make, separated by commas. Join several changes in one copy with +.",
)
@click.option(
    "--sample-rate",
    type=click.IntRange(4000, 96000),
    metavar="HZ",
    default=8000,
    help="The sample rate of the copies.",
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
    """Write augmented copies of DATA_DIR's audio, and their lists, into OUTPUT_DIR.

    A copy has the same speaker as its original. Use combine-data to join the copies to the
    originals.

    \b
    Changes:
      speed0.9     another speed and pitch
      middle3      only the middle 3 seconds
      noise15      coloured noise at this signal-to-noise ratio in dB
      room0.5      a room with this reverberation time in seconds
      microphone   a random frequency response
      lowpass3000  nothing above this frequency in Hz
      telephone    the telephone band and mu-law coding
      mp3-8k       a codec at this many kbit/s: mp3, opus, aac or g726
      channel      a random room, noise, band and codec, from mild to severe

    \b
    Example:
      lrtools augment-data --copies speed0.9,noise10+telephone data/dev data/dev_changed
    """
    from lrtools.stages.data.augment import augment_data

    count = augment_data(data_dir, output_dir, copies, sample_rate, seed, skip_bad)
    logging.getLogger(__name__).info("%d utterances in %s", count, output_dir)
