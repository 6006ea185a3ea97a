import click

from lrtools.commands.base import Command
from lrtools.jobs.lock import lock


@click.command("lock", cls=Command)
@click.argument("descriptor", type=int)
@click.argument("folder")
def command(descriptor: int, folder: str) -> None:
    """Lock the file that the caller has open as DESCRIPTOR, or say that FOLDER is in use."""
    lock(descriptor, folder)
