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


@click.command("eval-eer", cls=Command)
@click.argument("scores", type=InputPath)
@click.argument("utt2lang", type=InputPath)
@groups_option
@json_option
@utt2spk_option
@click.option(
    "--compare", type=InputPath, metavar="SCORES", help="A second system, to compare in pairs."
)
@report_options
@seed_option
def command(
    scores: str,
    utt2lang: str,
    groups: str | None,
    as_json: bool,
    utt2spk: str | None,
    compare: str | None,
    report: str | None,
    plot_format: str,
    seed: int,
) -> None:
    """Measure EER, Cavg, Cllr and accuracy of SCORES against the true languages in UTT2LANG.

    Cavg and Cllr suppose calibrated LLRs. The figures are closed-set. Languages with no column
    are out of set, and give open-set figures too.

    \b
    Example:
      eval-eer llrs.tsv eval.utt2lang
    """
    from lrtools.evaluation.of_scores import assess, read_outcome
    from lrtools.report.display import format_json
    from lrtools.report.tables import format_figures

    outcome = read_outcome(scores, utt2lang, groups, utt2spk)
    other = read_outcome(compare, utt2lang, groups, utt2spk) if compare else None
    figures = assess(outcome, other, report, plot_format, seed)
    click.echo(format_json(figures) if as_json else format_figures(scores, figures))
