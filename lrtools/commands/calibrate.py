import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile
from lrtools.commands.options import groups_option, key_option, settings_options
from lrtools.settings.calibration import CalibrationSettings

_durations_option = click.option(
    "--durations",
    type=InputPath,
    help="Use durations instead of --groups. The file has two columns: an utterance and its "
    "seconds of speech.",
)


def _refuse_both(groups: str | None, durations: str | None) -> None:
    if groups and durations:
        raise click.UsageError("give --groups or --durations, not both")


@click.group("calibrate", context_settings={"help_option_names": ["-h", "--help"]})
def command() -> None:
    """Calibrate and fuse scores into detection log-likelihood ratios.

    \b
    Example:
      calibrate train --key dev.utt2lang dev.tsv final.cal
      calibrate apply final.cal eval.tsv llrs.tsv
    """


@command.command("train", cls=Command)
@click.argument("scores", type=InputPath, nargs=-1, required=True)
@click.argument("calibration", type=OutputFile("calibration"))
@key_option
@groups_option
@_durations_option
@settings_options(
    CalibrationSettings,
    method="logistic fits one scale per system and one offset per language, and works with any "
    "amount of data. gaussian first applies a Gaussian back end to each system. maxent fits a full "
    "weight matrix.",
    penalty="The strength of the regularisation of the offsets, and of maxent's weights.",
)
@click.option(
    "--folds",
    type=InputPath,
    help="For --method gaussian, a file with two columns: an utterance and its fold. The fusion is "
    "trained on back-end scores that are cross-validated over these folds.",
)
def train(
    scores: tuple[str, ...],
    calibration: str,
    key: str,
    groups: str | None,
    durations: str | None,
    settings: CalibrationSettings,
    folds: str | None,
) -> None:
    """Learn a CALIBRATION from development SCORES, one file per system, with equal priors.

    The classifiers must not have been trained on these utterances. With --groups, each group gets
    its own weights. With --durations, the weights change smoothly with the duration of the speech.

    \b
    Example:
      calibrate train --key dev.utt2lang dev.tsv final.cal
    """
    from lrtools.stages.calibration import train_calibration

    _refuse_both(groups, durations)
    if durations and settings.method != "logistic":
        raise click.UsageError("--durations needs --method logistic; the others take --groups")
    train_calibration(scores, key, calibration, settings, groups, folds, durations)


@command.command("apply", cls=Command)
@click.argument("calibration", type=InputPath)
@click.argument("scores", type=InputPath, nargs=-1, required=True)
@click.argument("llrs", type=OutputFile("llrs"))
@groups_option
@_durations_option
@click.option(
    "--log-likelihoods",
    is_flag=True,
    help="Write log-likelihoods in place of detection LLRs, as LRE17 and LRE22 ask.",
)
def apply(
    calibration: str,
    scores: tuple[str, ...],
    llrs: str,
    groups: str | None,
    durations: str | None,
    log_likelihoods: bool,
) -> None:
    """Turn SCORES, one file per system, into natural-log detection LLRS; the threshold is 0.

    If the groups of CALIBRATION are nominal durations, --durations chooses the nearest group for
    each utterance.

    \b
    Example:
      calibrate apply final.cal eval.tsv llrs.tsv
    """
    from lrtools.stages.calibration import apply_calibration

    _refuse_both(groups, durations)
    apply_calibration(calibration, scores, llrs, groups, durations, log_likelihoods)
