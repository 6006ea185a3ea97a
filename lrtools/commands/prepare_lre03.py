import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputDir
from lrtools.commands.options import nist_options


@click.command("prepare-lre03", cls=Command)
@click.argument("data_dir", type=OutputDir)
@click.option(
    "--callfriend",
    type=InputPath,
    multiple=True,
    help="A folder that holds LDC96S46 to LDC96S60, or one of them.",
)
@click.option("--lre03", type=InputPath, required=True, help="The folder of LDC2006S31.")
@nist_options(piece_seconds=120)
def command(
    data_dir: str,
    callfriend: tuple[str, ...],
    lre03: str,
    piece_seconds: float,
    allow_missing: bool,
) -> None:
    """Write ubm (CallFriend), train (lid96d1), dev (lid96e1) and eval (lid03e1) into DATA_DIR.

    \b
    Example:
      lrtools prepare-lre03 --callfriend mock/lre03 --lre03 mock/lre03/LDC2006S31 \\
        --allow-missing data/lre03
    """
    from lrtools.nist.lre03 import prepare_lre03

    click.echo(prepare_lre03(callfriend, lre03, data_dir, piece_seconds, allow_missing))
