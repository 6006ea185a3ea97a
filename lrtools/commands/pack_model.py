import logging
from dataclasses import replace

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile


@click.command("pack-model", cls=Command)
@click.argument("parts", type=InputPath, nargs=-1, required=True)
@click.argument("model", type=OutputFile("model"))
@click.option(
    "--window-seconds",
    type=click.FloatRange(1, 300),
    metavar="S",
    help="Score longer speech in windows of about this length, and average their scores. "
    "By default an utterance is scored whole.",
)
def command(parts: tuple[str, ...], model: str, window_seconds: float | None) -> None:
    """Join the files of a trained system into one MODEL, which identify and evaluate can use.

    PARTS are the classifiers, one calibration, and the UBMs, Φ and i-vector extractors that the
    classifiers were trained with. A folder from train-feat-transform counts as a classifier. The
    front end and the other settings are taken from the records in these files. If the calibration
    was trained on cross-validated scores, list the classifiers in the order of those scores.

    \b
    Example:
      lrtools pack-model final.ubm final.svm final.cal packed.model
    """
    from lrtools.answers.model import write_contents
    from lrtools.formats.record import Record
    from lrtools.stages.model import pack_model

    contents = replace(pack_model(parts), window_seconds=window_seconds)
    write_contents(model, contents, Record("pack-model"))
    counts = len(contents.languages), len(contents.subsystems)
    logging.getLogger(__name__).info("%d languages, %d subsystem(s)", *counts)
