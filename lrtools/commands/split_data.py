import logging

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputDir
from lrtools.stages.data.directories import split


@click.command("split-data", cls=Command)
@click.argument("data_dir", type=InputPath)
@click.argument("n", type=click.IntRange(min=1))
@click.argument("output_dir", type=OutputDir, required=False)
def command(data_dir: str, n: int, output_dir: str | None) -> None:
    """Split DATA_DIR into N shards of equal duration, in OUTPUT_DIR/1 and so on.

    OUTPUT_DIR is DATA_DIR/splitN by default. A recording's segments stay together, so that it is
    decoded once. So there may be fewer than N shards; OUTPUT_DIR/num_jobs says how many.

    \b
    Example:
      lrtools split-data data/train 4
    """
    output_dir = output_dir or f"{data_dir}/split{n}"
    logging.getLogger(__name__).info("%d shards in %s", split(data_dir, n, output_dir), output_dir)
