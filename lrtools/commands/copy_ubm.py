import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile


@click.command("copy-ubm", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("copy", type=OutputFile("ubm"))
@click.option(
    "--format",
    "form",
    type=click.Choice(["kaldi", "kaldi-text", "lrtools"]),
    default="kaldi",
    help="The format to write: Kaldi's DiagGmm, binary or text, or the lrtools format.",
)
def command(ubm: str, copy: str, form: str) -> None:
    """Convert UBM, which may be in the lrtools format or Kaldi's, and write it to COPY.

    \b
    Example:
      lrtools copy-ubm final.ubm final.dubm
    """
    from lrtools.formats.conversion import copy_ubm

    copy_ubm(ubm, copy, form)
