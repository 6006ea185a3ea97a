from dataclasses import replace
from pathlib import Path

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile
from lrtools.commands.options import groups_option, key_option, seed_option, utt2spk_option
from lrtools.commands.scoring_options import (
    clusters_option,
    log_likelihoods_option,
    p_target_option,
)


@click.command("results-table", cls=Command)
@click.argument("systems", nargs=-1, required=True, metavar="NAME=LLRS...")
@key_option
@groups_option
@utt2spk_option
@p_target_option
@clusters_option
@log_likelihoods_option
@click.option(
    "--baseline",
    metavar="NAME",
    help="Also report each system's paired difference from the system NAME, and its relative gain.",
)
@click.option(
    "--published",
    type=InputPath,
    help="A table of published figures to show beside yours. Its columns are system, group, and "
    "figures such as eer.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "tsv", "markdown", "latex"]),
    default="text",
    help="How the table is written.",
)
@click.option(
    "--det",
    type=OutputFile("plot"),
    help="Also draw the DET curves, with a panel per group, in this .pdf, .png or .svg file.",
)
@seed_option
def command(
    systems: tuple[str, ...],
    key: str,
    groups: str | None,
    utt2spk: str | None,
    priors: tuple[float, ...],
    clusters: str | None,
    log_likelihoods: bool,
    baseline: str | None,
    published: str | None,
    form: str,
    det: str | None,
    seed: int,
) -> None:
    """Print one table of several systems' figures, and draw their DET curves.

    \b
    Example:
      lrtools results-table --key eval.utt2lang --det det.pdf raw=eval.tsv calibrated=llrs.tsv
    """
    from lrtools.evaluation.of_scores import read_outcome
    from lrtools.evaluation.results import results_table

    paths = {system.partition("=")[0]: system.split("=", 1)[-1] for system in systems}
    if len(paths) < len(systems):
        raise click.UsageError("give each system its own name")
    if baseline and baseline not in paths:
        raise click.UsageError(f"--baseline must be one of {', '.join(paths)}")
    if det and Path(det).suffix.lower() not in (".pdf", ".png", ".svg"):
        raise click.UsageError("--det must end in .pdf, .png or .svg")
    outcomes = []
    for name, path in paths.items():
        outcome = read_outcome(path, key, groups, utt2spk, clusters, log_likelihoods)
        outcomes.append(replace(outcome, name=name, priors=priors))
    click.echo(results_table(outcomes, baseline, published, form, seed))
    if det:
        from lrtools.report.det import draw_det_by_group
        from lrtools.report.style import save

        save(draw_det_by_group(outcomes), Path(det))
