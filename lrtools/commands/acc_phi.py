import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName


@click.command("acc-phi", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("phi", type=InputPath)
@click.argument("stats", type=TableName)
@click.argument("totals", type=OutputFile("phi-stats"))
def command(ubm: str, phi: str, stats: str, totals: str) -> None:
    """Accumulate the TOTALS of one iteration for PHI over a shard of STATS.

    `estimate-phi --num-iters 0` makes the first PHI, and update-phi the next.

    \b
    Example:
      lrtools acc-phi final.ubm final.phi scp,shard=1/2:stats.scp 1.phi-acc
      lrtools acc-phi final.ubm final.phi scp,shard=2/2:stats.scp 2.phi-acc
    """
    from lrtools.stages.phi import accumulate_shard

    accumulate_shard(ubm, phi, stats, totals)
