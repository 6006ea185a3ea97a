from pathlib import Path

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import OutputDir
from lrtools.formats.shipped import copy_recipe, recipe_names


@click.command("copy-recipe", cls=Command)
@click.argument("recipe", type=click.Choice(recipe_names()))
@click.argument("folder", type=OutputDir)
def command(recipe: str, folder: str) -> None:
    """Copy a recipe into FOLDER, with steps/ and conf/, to run and change as your own.

    \b
    Example:
      lrtools copy-recipe demo my-recipe
    """
    copy_recipe(recipe, Path(folder))
    click.echo(f"Next: {Path(folder, 'run.sh')} --help")
