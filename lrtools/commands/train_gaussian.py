import click

from lrtools.commands.base import Command
from lrtools.commands.classifier_options import folds_option, gaussian_options
from lrtools.commands.kinds import InputPath, OutputFile, TableName
from lrtools.settings.classifier import GaussianSettings


@click.command("train-gaussian", cls=Command)
@click.argument("vectors", type=TableName)
@click.argument("utt2lang", type=InputPath)
@click.argument("classifier", type=OutputFile("classifier"))
@gaussian_options
@folds_option
def command(
    vectors: str, utt2lang: str, classifier: str, settings: GaussianSettings, folds: str | None
) -> None:
    """Fit one Gaussian per language, with a shared covariance. `score` reads the result.

    \b
    Example:
      lrtools train-gaussian ivectors.scp data/train/utt2lang final.gaussian
    """
    from lrtools.stages.classifier import train_classifier

    train_classifier(vectors, utt2lang, classifier, settings, folds)
