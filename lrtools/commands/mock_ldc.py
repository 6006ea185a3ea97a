from pathlib import Path

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputDir
from lrtools.commands.options import allow_commands_option, seed_option


@click.command("mock-ldc", cls=Command)
@click.argument("corpus", type=InputPath)
@click.argument("folder", type=OutputDir)
@click.option(
    "--max-segments",
    type=click.IntRange(min=2),
    metavar="N",
    default=80,
    help="The largest number of segments per language, set and duration.",
)
@seed_option
@allow_commands_option
def command(corpus: str, folder: str, max_segments: int, seed: int, allow_commands: bool) -> None:
    """Make FOLDER/lre03 and FOLDER/lre09 from CORPUS, to try the NIST recipes without the discs.

    The files are mu-law SPHERE with keys in NIST's formats. Other languages are substituted for
    those that CORPUS lacks, so figures from these folders say nothing about the real evaluations.

    \b
    Example:
      lrtools mock-ldc --max-segments 4 corpus/ mock
    """
    from lrtools.nist.mock import make_mock_trees

    make_mock_trees(corpus, Path(folder), max_segments, seed, allow_commands)
