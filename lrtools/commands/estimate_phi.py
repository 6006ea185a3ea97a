import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName
from lrtools.commands.options import phi_options
from lrtools.settings.phi import PhiSettings


@click.command("estimate-phi", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("stats", type=TableName)
@click.argument("phi", type=OutputFile("phi"))
@phi_options
@click.option("--utt2lang", type=InputPath, help="Pool the statistics by these languages first.")
def command(ubm: str, stats: str, phi: str, settings: PhiSettings, utt2lang: str | None) -> None:
    """Estimate PHI, which gives a relevance factor for each component and dimension.

    By default, PHI measures all variability between utterances. With --utt2lang, it measures only
    the variability between languages. That needs much speech; if there is little, the result is
    shrunk towards the default estimate.

    \b
    Example:
      estimate-phi --utt2lang data/train/utt2lang final.ubm stats.scp final.phi
    """
    from lrtools.stages.phi import estimate_phi

    estimate_phi(ubm, stats, phi, settings, utt2lang)
