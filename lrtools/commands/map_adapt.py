import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputTable, TableName
from lrtools.commands.options import given, settings_options
from lrtools.settings.pooling import SupervectorSettings


@click.command("map-adapt", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("stats", type=TableName)
@click.argument("vectors", type=OutputTable("vectors"))
@settings_options(
    SupervectorSettings,
    kernel="kl: the weighted means of Alberti and Bacchiani (2011). gumi: the GMM-UBM mean "
    "interval of You et al. (2011), which needs second-order statistics.",
    relevance="The relevance factor: the number of frames that move a component's mean halfway to "
    "the data.",
    reference_frames="Make the relevance factor proportional to the utterance's length. It has its "
    "given value at this many frames.",
    variance_weight="Also put log(adapted variance / UBM variance) in the supervector, with this "
    "weight.",
)
@click.option(
    "--phi", type=InputPath, help="Take the relevance factors from this output of estimate-phi."
)
def command(
    ubm: str, stats: str, vectors: str, settings: SupervectorSettings, phi: str | None
) -> None:
    """Adapt UBM to each utterance in STATS, and write the table of supervectors VECTORS.

    \b
    Example:
      map-adapt --kernel gumi final.ubm stats.scp ark,scp:vectors.ark,vectors.scp
    """
    if phi and given("relevance") == given("phi"):
        raise click.UsageError("give --relevance or --phi, not both")
    from lrtools.stages.supervectors import adapt

    if given("relevance") > given("phi"):  # The command line overrides a config file.
        phi = None
    adapt(ubm, stats, vectors, settings, phi)
