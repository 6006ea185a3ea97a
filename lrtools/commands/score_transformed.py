import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName


@click.command("score-transformed", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("folder", type=InputPath, metavar="DIR")
@click.argument("feats", type=TableName)
@click.argument("scores", type=OutputFile("scores"))
def command(ubm: str, folder: str, feats: str, scores: str) -> None:
    """Score FEATS with each language's own transform and SVM from DIR, and write SCORES.

    \b
    Example:
      lrtools score-transformed final.ubm transform dev.scp transformed.tsv
    """
    from lrtools.transform.files import score_transformed

    score_transformed(ubm, folder, feats, scores)
