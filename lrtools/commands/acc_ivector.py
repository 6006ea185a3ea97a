import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName


@click.command("acc-ivector", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("extractor", type=InputPath)
@click.argument("stats", type=TableName)
@click.argument("totals", type=OutputFile("ivector-stats"))
def command(ubm: str, extractor: str, stats: str, totals: str) -> None:
    """Do the E step of one iteration for EXTRACTOR on a shard of STATS, and write its TOTALS.

    `train-ivector --num-iters 0` makes the first EXTRACTOR, and update-ivector the next.

    \b
    Example:
      lrtools acc-ivector final.ubm final.ie scp,shard=1/2:stats.scp 1.ie-acc
      lrtools acc-ivector final.ubm final.ie scp,shard=2/2:stats.scp 2.ie-acc
    """
    from lrtools.stages.ivectors import accumulate_shard

    accumulate_shard(ubm, extractor, stats, totals)
