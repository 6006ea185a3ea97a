import click

from lrtools.commands import main


@click.command("setting")
@click.argument("name")
@click.argument("option")
@click.argument("configs", nargs=-1)
@click.pass_context
def command(context: click.Context, name: str, option: str, configs: tuple[str, ...]) -> None:
    """Print the value that OPTION of the command NAME takes with CONFIGS, for a script's loop."""
    from lrtools.commands.config import load_config

    target = main.get_command(context, name)
    if target is None:
        raise click.UsageError(f"there is no command {name}")
    inner = click.Context(target)
    load_config(inner, None, configs)
    (param,) = (param for param in target.params if f"--{option}" in param.opts)
    click.echo(param.get_default(inner))
