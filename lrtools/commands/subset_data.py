import logging

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, NameList, OutputDir
from lrtools.commands.options import seed_option
from lrtools.stages.data.directories import subset


@click.command("subset-data", cls=Command)
@click.argument("data_dir", type=InputPath)
@click.argument("output_dir", type=OutputDir)
@click.option("--utt-list", type=InputPath, help="Keep the utterances in this file's first column.")
@click.option("--spk-list", type=InputPath, help="Keep the speakers in this file's first column.")
@click.option("--languages", type=NameList, help="Keep these languages.")
@click.option(
    "--hours-per-language",
    type=click.FloatRange(min=0, min_open=True),
    metavar="H",
    help="Balance the languages: keep at most H hours of each, from as many speakers as possible.",
)
@click.option(
    "--count",
    type=click.IntRange(min=1),
    metavar="N",
    help="Keep N of the utterances that meet the other conditions, chosen at random.",
)
@seed_option
def command(
    data_dir: str,
    output_dir: str,
    utt_list: str | None,
    spk_list: str | None,
    languages: tuple[str, ...] | None,
    hours_per_language: float | None,
    count: int | None,
    seed: int,
) -> None:
    """Copy the utterances of DATA_DIR that meet all the conditions into OUTPUT_DIR.

    \b
    Example:
      lrtools subset-data --languages deu,eng --count 10 data/train data/small
    """
    kept = subset(
        data_dir, output_dir, utt_list, spk_list, languages or (), hours_per_language, count, seed
    )
    logging.getLogger(__name__).info("%d utterances in %s", kept, output_dir)
