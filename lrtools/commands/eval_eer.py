import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath
from lrtools.commands.options import (
    groups_option,
    json_option,
    report_options,
    seed_option,
    utt2spk_option,
)
from lrtools.commands.scoring_options import (
    clusters_option,
    compare_option,
    log_likelihoods_option,
    p_target_option,
)


@click.command("eval-eer", cls=Command)
@click.argument("scores", type=InputPath)
@click.argument("utt2lang", type=InputPath)
@groups_option
@p_target_option
@clusters_option
@log_likelihoods_option
@json_option
@utt2spk_option
@compare_option("SCORES")
@report_options
@seed_option
def command(
    scores: str,
    utt2lang: str,
    groups: str | None,
    priors: tuple[float, ...],
    clusters: str | None,
    log_likelihoods: bool,
    as_json: bool,
    utt2spk: str | None,
    compare: tuple[str, ...],
    report: str | None,
    plot_format: str,
    seed: int,
) -> None:
    """Measure EER, Cavg, Cllr and accuracy of SCORES against the true languages in UTT2LANG.

    The costs assume that SCORES are calibrated detection LLRs. The main figures are for the closed
    set. Utterances whose language has no score column are out of set; if there are any, open-set
    figures are printed too.

    \b
    Example:
      eval-eer --p-target 0.5 --p-target 0.1 llrs.tsv eval.utt2lang
    """
    from lrtools.evaluation.of_scores import assess_systems, read_outcome
    from lrtools.report.display import format_json
    from lrtools.report.tables import format_figures

    outcomes = [
        read_outcome(path, utt2lang, groups, utt2spk, clusters, log_likelihoods)
        for path in (scores, *compare)
    ]
    figures = assess_systems(outcomes, priors, report, plot_format, seed)
    click.echo(format_json(figures) if as_json else format_figures(scores, figures))
