import logging

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputDir
from lrtools.stages.data.directories import combine


@click.command("combine-data", cls=Command)
@click.argument("data_dirs", type=InputPath, nargs=-1, required=True)
@click.option("--output", "-o", type=OutputDir, required=True, help="The directory to write.")
def command(data_dirs: tuple[str, ...], output: str) -> None:
    """Join DATA_DIRS into one sorted data directory.

    The output is an option because Kaldi's script takes it first and our commands take it last;
    a slip between the two would overwrite an input.

    \b
    Example:
      lrtools combine-data data/train data/dev --output data/train_dev
    """
    logging.getLogger(__name__).info("%d utterances in %s", combine(data_dirs, output), output)
