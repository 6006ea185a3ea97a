import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName
from lrtools.commands.options import settings_options
from lrtools.settings.classifier import GaussianSettings


@click.command("train-gaussian", cls=Command)
@click.argument("vectors", type=TableName)
@click.argument("utt2lang", type=InputPath)
@click.argument("classifier", type=OutputFile("classifier"))
@settings_options(
    GaussianSettings,
    shrinkage="How far the covariance goes towards its diagonal. "
    "By default, Ledoit and Wolf's estimate.",
)
def command(vectors: str, utt2lang: str, classifier: str, settings: GaussianSettings) -> None:
    """Fit a Gaussian a language, with one shared covariance. `score` takes it as it takes SVMs.

    \b
    Example:
      lrtools train-gaussian ivectors.scp data/train/utt2lang final.gaussian
    """
    from lrtools.stages.classifier import train_classifier

    train_classifier(vectors, utt2lang, classifier, settings)
