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
    cost="The cost C of the hinge loss. The default is 1 divided by the mean squared length of the "
    "centred vectors.",
    relative_cost="Multiply the default cost by this. About 5 is good for embeddings.",
    solver="gram holds all inner products in memory, and blocks reads the vectors again in each "
    "pass. auto chooses the faster of the two. liblinear also penalises the bias, so it is less "
    "exact.",
    standardise="First scale each dimension to unit variance. Embeddings need this.",
    nap="Nuisance attribute projection: remove this many directions along which the vectors vary "
    "most within languages.",
    balance=BALANCE_HELP,
    seed="The random seed for the order in which the solver takes the vectors.",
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
