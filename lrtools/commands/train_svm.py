import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName
from lrtools.commands.options import settings_options
from lrtools.settings.classifier import SvmSettings


@click.command("train-svm", cls=Command)
@click.argument("vectors", type=TableName)
@click.argument("utt2lang", type=InputPath)
@click.argument("svm", type=OutputFile("classifier"))
@settings_options(
    SvmSettings,
    cost="Cost of the hinge loss. By default 1 / the mean squared length of the centred vectors.",
    relative_cost="Multiply that default by this. About 5 suits embeddings.",
    solver="gram is exact. auto takes liblinear for thousands of short vectors, else gram.",
    standardise="Give each dimension unit variance first, as embeddings need.",
    nap="Project out this many directions of most variation within languages.",
    seed="Seed for LIBLINEAR's order.",
)
def command(vectors: str, utt2lang: str, svm: str, settings: SvmSettings) -> None:
    """Train one linear SVM a language on VECTORS, and write them all to the file SVM.

    \b
    Example:
      train-svm vectors.scp data/train/utt2lang final.svm
    """
    from lrtools.stages.classifier import train_classifier

    train_classifier(vectors, utt2lang, svm, settings)
