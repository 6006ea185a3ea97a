import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName


@click.command("acc-gaussian", cls=Command)
@click.argument("means", type=InputPath)
@click.argument("vectors", type=TableName)
@click.argument("utt2lang", type=InputPath)
@click.argument("totals", type=OutputFile("gaussian-stats"))
def command(means: str, vectors: str, utt2lang: str, totals: str) -> None:
    """Sum the scatter of a shard of VECTORS around the MEANS from init-gaussian, into TOTALS.

    \b
    Example:
      for n in 1 2; do
        lrtools acc-gaussian gaussian.means scp,shard=$n/2:ivectors.scp \\
          data/train/utt2lang $n.gaussian-acc
      done
    """
    from lrtools.stages.gaussian import accumulate_shard

    accumulate_shard(means, vectors, utt2lang, totals)
