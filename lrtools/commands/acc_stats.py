import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputTable, TableName


@click.command("acc-stats", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("feats", type=TableName)
@click.argument("stats", type=OutputTable("statistics"))
@click.option(
    "--second-order",
    is_flag=True,
    help="Also write the second-order statistics S, which are needed to adapt variances.",
)
@click.option(
    "--transform", type=InputPath, metavar="M", help="Apply this feature transform first."
)
def command(ubm: str, feats: str, stats: str, second_order: bool, transform: str | None) -> None:
    """Accumulate each utterance's statistics against UBM, and write the table STATS.

    Each matrix has one row per component: the count N, the sum F, and with --second-order the sum
    of squares S. They are not centred on the means of UBM.

    \b
    Example:
      acc-stats --second-order final.ubm feats.scp ark,scp:stats.ark,stats.scp
    """
    from lrtools.stages.statistics import accumulate_stats

    accumulate_stats(ubm, feats, stats, second_order, transform)
