import re
from typing import Any

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputDir
from lrtools.commands.options import nist_options, seed_option


def _parse_columns(_: click.Context, __: click.Parameter, text: str) -> dict[str, int]:
    pairs = [
        re.fullmatch(r"(id|language|side|duration)=([1-9]\d*)", part.strip())
        for part in text.split(",")
    ]
    columns = {pair[1]: int(pair[2]) for pair in pairs if pair}
    if len(columns) < len(pairs) or not {"id", "language"} <= columns.keys():
        raise click.BadParameter("write id=1,language=2, and optionally side=6 and duration=4")
    return columns


@click.command("prepare-lre09", cls=Command)
@click.argument("data_dir", type=OutputDir)
@click.option("--train", type=InputPath, multiple=True, required=True, help="A corpus to train on.")
@click.option(
    "--dev", type=InputPath, multiple=True, required=True, help="A corpus to calibrate on."
)
@click.option("--lre09", "root", type=InputPath, required=True, help="The folder of LDC2014S06.")
@click.option(
    "--key",
    type=InputPath,
    help="The key of LDC2014S06. The default is the file NIST_LRE09_segment.key* in that folder.",
)
@click.option(
    "--key-columns",
    default="id=1,language=2,side=6",
    callback=_parse_columns,
    help="The numbers of the key's fields, counting from 1. Without duration=N, the duration is "
    "taken from the folder's name or the segment's length.",
)
@click.option(
    "--language-map",
    type=InputPath,
    help="A file with two columns: your label for a language, and its name in LRE09.",
)
@nist_options(piece_seconds=30)
@seed_option
def command(data_dir: str, **options: Any) -> None:
    """Write train, dev (in halves that share no recording) and eval into DATA_DIR.

    --train and --dev may be repeated.

    \b
    Example:
      lrtools prepare-lre09 --train mock/lre09/cts.tsv --train mock/lre09/voa \\
        --dev mock/lre09/dev.tsv --lre09 mock/lre09/LDC2014S06 --allow-missing data/lre09
    """
    from lrtools.nist.lre09 import prepare_lre09

    click.echo(prepare_lre09(data_dir, **options))
