import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath
from lrtools.commands.options import groups_option, key_option, seed_option, utt2spk_option


@click.command("results-table", cls=Command)
@click.argument("systems", nargs=-1, required=True, metavar="NAME=LLRS...")
@key_option
@groups_option
@utt2spk_option
@click.option(
    "--published", type=InputPath, help="Figures to show beside: system, group, eer and so on."
)
@seed_option
def command(
    systems: tuple[str, ...],
    key: str,
    groups: str | None,
    utt2spk: str | None,
    published: str | None,
    seed: int,
) -> None:
    """Print one table of several systems' figures.

    \b
    Example:
      lrtools results-table --key eval.utt2lang raw=eval.tsv calibrated=llrs.tsv
    """
    from lrtools.evaluation.of_scores import read_outcome, results_rows
    from lrtools.report.display import format_table

    paths = {system.partition("=")[0]: system.split("=", 1)[-1] for system in systems}
    if len(paths) < len(systems):
        raise click.UsageError("give each system its own name")
    outcomes = {name: read_outcome(path, key, groups, utt2spk) for name, path in paths.items()}
    click.echo(format_table(results_rows(outcomes, published, seed)))
