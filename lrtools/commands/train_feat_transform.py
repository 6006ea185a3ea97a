from pathlib import Path

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputDir, TableName
from lrtools.commands.options import settings_options
from lrtools.settings.classifier import TransformSettings


@click.command("train-feat-transform", cls=Command)
@click.argument("ubm", type=InputPath)
@click.argument("feats", type=TableName)
@click.argument("utt2lang", type=InputPath)
@click.argument("folder", type=OutputDir, metavar="DIR")
@click.option(
    "--dev-feats",
    type=TableName,
    required=True,
    help="The features of the dev set, whose EER decides when to stop.",
)
@click.option(
    "--dev-key", type=InputPath, required=True, help="The true languages of the dev set (utt2lang)."
)
@settings_options(
    TransformSettings,
    cost="The cost C of the hinge loss. The default is as in train-svm, computed once from the "
    "untransformed features.",
    relevance="The relevance factor: the number of frames that move a component's mean halfway to "
    "the data.",
    threshold="Ignore posteriors below this, in h and in the gradient.",
    first_step="Choose the step size so that the first step lowers the objective by about this "
    "fraction of |v|².",
    context="Add the posteriors of this many frames on each side to h.",
    matrix_penalty="The weight of a penalty on the norm of M. At 1, the penalty is |v|²/2 if every "
    "entry of M is one standard deviation of the features.",
    vector_penalty="The weight of a penalty on the norm of the supervectors. At 1, the penalty is "
    "|v|²/2 for the untransformed supervectors.",
)
@click.option(
    "--max-iters",
    type=click.IntRange(min=0),
    metavar="K",
    default=15,
    help="Stop after this many steps.",
)
@click.option(
    "--patience",
    type=click.IntRange(min=1),
    metavar="K",
    default=4,
    help="Stop if the dev EER has not improved for this many steps.",
)
@click.option(
    "--cmd",
    metavar="LAUNCHER",
    help="Run one job per language through this launcher, such as 'lrtools run'.",
)
@click.option("--mem", metavar="SIZE", help="The memory to request for each job, such as 4G.")
def command(
    ubm: str,
    feats: str,
    utt2lang: str,
    folder: str,
    dev_feats: str,
    dev_key: str,
    settings: TransformSettings,
    max_iters: int,
    patience: int,
    cmd: str | None,
    mem: str | None,
) -> None:
    """Train a feature transform and an SVM for each language, and write them into DIR.

    The transform adds M·h to each frame, where h holds the frame's UBM posteriors and the matrix M
    is trained. Below, v is the SVM's weight vector.

    DIR gets the iteration with the lowest pooled dev EER, the file history.tsv, and plots of the
    margin, the objective and the dev EER. If training stops, run the same command again to resume.

    \b
    Example:
      train-feat-transform --dev-feats dev.scp --dev-key dev.utt2lang --max-iters 2 \\
        final.ubm feats.scp data/train/utt2lang transform
    """
    from lrtools.transform.coordinator import train_transforms
    from lrtools.transform.jobs import Plan

    plan = Plan(ubm, feats, utt2lang, dev_feats, dev_key, settings)
    train_transforms(plan, Path(folder), max_iters, patience, cmd, mem)
