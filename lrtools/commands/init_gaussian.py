import click

from lrtools.commands.base import Command
from lrtools.commands.classifier_options import gaussian_options
from lrtools.commands.kinds import InputPath, OutputFile, TableName
from lrtools.settings.classifier import GaussianSettings


@click.command("init-gaussian", cls=Command)
@click.argument("vectors", type=TableName)
@click.argument("utt2lang", type=InputPath)
@click.argument("means", type=OutputFile("gaussian-means"))
@gaussian_options
def command(vectors: str, utt2lang: str, means: str, settings: GaussianSettings) -> None:
    """Write each language's mean to MEANS, to start a Gaussian back end that is trained in shards.

    acc-gaussian and update-gaussian follow. Together they give what train-gaussian gives.

    \b
    Example:
      lrtools init-gaussian ivectors.scp data/train/utt2lang gaussian.means
    """
    from lrtools.stages.gaussian import estimate_means

    estimate_means(vectors, utt2lang, means, settings)
