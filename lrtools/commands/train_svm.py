import click

from lrtools.commands.base import Command
from lrtools.commands.classifier_options import BALANCE_HELP, folds_option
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
    solver="gram holds all inner products in memory, and blocks reads the vectors in passes. "
    "auto takes the quicker of the two. liblinear penalises the bias.",
    standardise="Give each dimension unit variance first, as embeddings need.",
    nap="Project out this many directions of most variation within languages.",
    balance=BALANCE_HELP,
    seed="Seed for the order in which the vectors are visited.",
)
@folds_option
def command(
    vectors: str, utt2lang: str, svm: str, settings: SvmSettings, folds: str | None
) -> None:
    """Train one linear SVM per language on VECTORS, and write them all to the file SVM.

    \b
    Example:
      train-svm vectors.scp data/train/utt2lang final.svm
    """
    from lrtools.stages.classifier import train_classifier

    train_classifier(vectors, utt2lang, svm, settings, folds)
