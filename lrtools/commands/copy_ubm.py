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
    help="Kaldi's DiagGmm, binary or text, or our model file.",
)
def command(ubm: str, copy: str, form: str) -> None:
    """Write UBM, which may be ours or Kaldi's, to COPY in another format.

    \b
    Example:
      lrtools copy-ubm final.ubm final.dubm
    """
    from lrtools.formats.conversion import copy_ubm

    copy_ubm(ubm, copy, form)
