import logging

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName


@click.command("score", cls=Command)
@click.argument("svm", type=InputPath)
@click.argument("vectors", type=TableName)
@click.argument("scores", type=OutputFile("scores"))
def command(svm: str, vectors: str, scores: str) -> None:
    """Score VECTORS for each language of SVM, and write the tab-separated SCORES.

    An utterance with no speech gets a row of zeros.

    \b
    Example:
      score final.svm vectors.scp scores.tsv
    """
    from lrtools.stages.scores import score

    logging.getLogger(__name__).info("scored %d utterances", score(svm, vectors, scores))
