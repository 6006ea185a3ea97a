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

    The output is named with --output, because Kaldi's script takes it as the first argument and
    other lrtools commands take it as the last. Confusing the two would overwrite an input.

    \b
    Example:
      lrtools combine-data data/train data/dev --output data/train_dev
    """
    logging.getLogger(__name__).info("%d utterances in %s", combine(data_dirs, output), output)
