import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile
from lrtools.commands.options import groups_option, key_option, settings_options
from lrtools.settings.calibration import CalibrationSettings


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
@settings_options(
    CalibrationSettings,
    method="logistic: a scale a system and an offset a language, for any amount of data. "
    "gaussian: a Gaussian back end a system, then that. maxent: a full weight matrix.",
    penalty="Strength of the prior on the offsets, and on maxent's weights.",
)
@click.option(
    "--folds",
    type=InputPath,
    help="For gaussian: utterance and fold. The fusion learns from back ends of the other folds.",
)
def train(
    scores: tuple[str, ...],
    calibration: str,
    key: str,
    groups: str | None,
    settings: CalibrationSettings,
    folds: str | None,
) -> None:
    """Learn a CALIBRATION from development SCORES, one file a system, with a flat prior.

    The classifiers must not have been trained on these utterances.

    \b
    Example:
      calibrate train --key dev.utt2lang dev.tsv final.cal
    """
    from lrtools.stages.calibration import train_calibration

    train_calibration(scores, key, calibration, settings, groups, folds)


@command.command("apply", cls=Command)
@click.argument("calibration", type=InputPath)
@click.argument("scores", type=InputPath, nargs=-1, required=True)
@click.argument("llrs", type=OutputFile("llrs"))
@groups_option
def apply(calibration: str, scores: tuple[str, ...], llrs: str, groups: str | None) -> None:
    """Turn SCORES, one file a system, into natural-log detection LLRS; the threshold is 0.

    \b
    Example:
      calibrate apply final.cal eval.tsv llrs.tsv
    """
    from lrtools.stages.calibration import apply_calibration

    apply_calibration(calibration, scores, llrs, groups)
