import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile, TableName


@click.command("acc-ubm", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("feats", type=TableName)
@click.argument("totals", type=OutputFile("ubm-stats"))
def command(ubm: str, feats: str, totals: str) -> None:
    """Do the E step of one UBM iteration on a shard of FEATS, and write its TOTALS.

    `train-ubm --num-iters 0` makes the first UBM, and update-ubm the next.

    \b
    Example:
      lrtools acc-ubm final.ubm scp,shard=1/2:feats.scp 1.acc
      lrtools acc-ubm final.ubm scp,shard=2/2:feats.scp 2.acc
    """
    from lrtools.stages.ubm import accumulate_shard

    accumulate_shard(ubm, feats, totals)
