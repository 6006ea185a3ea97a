import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile


@click.command("nist-trials", cls=Command)
@click.argument("llrs", type=InputPath)
@click.argument("trials", type=OutputFile("trials"))
@click.option(
    "--format",
    "form",
    type=click.Choice(["lre09", "lre07"]),
    default="lre09",
    help="lre07 starts each line with the test's name.",
)
def command(llrs: str, trials: str, form: str) -> None:
    """Write closed-set LLRS as NIST's TRIALS: target, condition, segment, decision and score.

    \b
    Example:
      lrtools nist-trials llrs.tsv trials.txt
    """
    from lrtools.nist.trials import write_trials

    write_trials(llrs, trials, form)
