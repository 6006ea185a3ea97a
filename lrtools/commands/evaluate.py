import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile
from lrtools.commands.options import (
    allow_commands_option,
    device_option,
    encoder_folder_option,
    json_option,
    model_detector_option,
    report_options,
    seed_option,
    skip_bad_option,
)
from lrtools.commands.scoring_options import compare_option, p_target_option
from lrtools.settings.front_end import Detector


@click.command("evaluate", cls=Command)
@click.argument("model", type=InputPath)
@click.argument("corpus", type=InputPath)
@click.option(
    "--split",
    type=click.Choice(["train", "dev", "eval", "all"]),
    help="The split to evaluate on. The default is eval, or the whole corpus if it has no splits.",
)
@click.option(
    "--out-of-set",
    type=InputPath,
    metavar="CORPUS",
    help="A corpus of other languages, which is added for the open-set figures.",
)
@compare_option("MODEL")
@p_target_option
@click.option(
    "--llrs", type=OutputFile("scores"), help="Also write the closed-set LLRs to this file."
)
@json_option
@report_options
@model_detector_option
@encoder_folder_option
@device_option
@seed_option
@skip_bad_option
@allow_commands_option
def command(
    model: str,
    corpus: str,
    split: str | None,
    out_of_set: str | None,
    compare: tuple[str, ...],
    priors: tuple[float, ...],
    llrs: str | None,
    as_json: bool,
    report: str | None,
    plot_format: str,
    detector: Detector | None,
    encoder: str | None,
    device: str,
    seed: int,
    skip_bad: bool,
    allow_commands: bool,
) -> None:
    """Measure MODEL on the labelled CORPUS, with 95 % intervals.

    Results are also given by duration: each clip is put in the nearest of the groups 3, 10 and
    30 s. Languages that MODEL lacks count as out of set.

    \b
    Example:
      lrtools evaluate --report report.html my.model corpus/
    """
    from lrtools.evaluation.of_model import read_test_clips, run_model, write_llrs
    from lrtools.evaluation.of_scores import assess_systems
    from lrtools.report.display import format_json
    from lrtools.report.tables import format_figures
    from lrtools.subsystem.frames import Placement

    placement = Placement(device, encoder)
    clips = read_test_clips(corpus, out_of_set, split, allow_commands)
    outcomes = [
        run_model(path, clips, corpus, placement, detector, skip_bad) for path in (model, *compare)
    ]
    if llrs:
        write_llrs(llrs, outcomes[0])
    figures = assess_systems(outcomes, priors, report, plot_format, seed)
    click.echo(format_json(figures) if as_json else format_figures(model, figures))
