import click

from lrtools.runtime.threads import usable_cores


@click.command("cores")
def command() -> None:
    """Print how many cores this process may use, which is a recipe's default --nj."""
    click.echo(usable_cores())
