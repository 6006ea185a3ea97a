import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath
from lrtools.stages.data.directories import validate


@click.command("validate-data", cls=Command)
@click.argument("data_dir", type=InputPath)
@click.option(
    "--read-audio",
    is_flag=True,
    help="Also decode all the audio. This runs the commands in wav.scp.",
)
def command(data_dir: str, read_audio: bool) -> None:
    """Check that the lists of DATA_DIR agree with one another, and that its audio is there.

    \b
    Example:
      lrtools validate-data data/train
    """
    click.echo(validate(data_dir, read_audio))
