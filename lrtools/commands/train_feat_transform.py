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
    "--dev-feats", type=TableName, required=True, help="Features that decide when to stop."
)
@click.option("--dev-key", type=InputPath, required=True, help="Their languages (utt2lang).")
@settings_options(
    TransformSettings,
    cost="Cost of the hinge loss. By default as in train-svm, fixed at M = 0.",
    relevance="Frames that a component needs to move halfway to the data.",
    threshold="Posteriors below this are left out of h and of the gradient.",
    first_step="The first step lowers the objective by about this share of |v|²; that sets E.",
    context="Stack the posteriors of this many frames on each side into h.",
    matrix_penalty="Penalise the norm of M. At 1, entries of one deviation cost |v|²/2.",
    vector_penalty="Penalise the norm of the supervectors. At 1, their first norm costs |v|²/2.",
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
    help="Stop this many steps after the least dev EER.",
)
@click.option(
    "--cmd", metavar="LAUNCHER", help="Run each language as a job, as with 'lrtools run'."
)
@click.option("--mem", metavar="SIZE", help="Memory to ask for each job, such as 4G.")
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

    DIR gets the iteration with the least pooled dev EER, history.tsv, and plots of the margin,
    the objective and the dev EER. Run the command again to resume.

    \b
    Example:
      train-feat-transform --dev-feats dev.scp --dev-key dev.utt2lang --max-iters 2 \\
        final.ubm feats.scp data/train/utt2lang transform
    """
    from lrtools.transform.coordinator import train_transforms
    from lrtools.transform.jobs import Plan

    plan = Plan(ubm, feats, utt2lang, dev_feats, dev_key, settings)
    train_transforms(plan, Path(folder), max_iters, patience, cmd, mem)
