import os
from typing import Any

import click
from click.shell_completion import CompletionItem

from lrtools.commands.base import Command
from lrtools.commands.detector import detector_option
from lrtools.commands.kinds import InputPath, OutputDir, OutputFile
from lrtools.commands.options import (
    allow_commands_option,
    device_option,
    json_option,
    launcher_option,
    seed_option,
    skip_bad_option,
)


def _complete_preset(_: click.Context, __: click.Parameter, start: str) -> list[CompletionItem]:
    from lrtools.formats.shipped import preset_names

    return [CompletionItem(name) for name in preset_names() if name.startswith(start)]


@click.command("train", cls=Command)
@click.argument("corpus", type=InputPath)
@click.argument("model", type=OutputFile("model"))
@click.option(
    "--preset",
    default="default",
    metavar="NAME",
    shell_complete=_complete_preset,
    help="The system to train: neural (the default), fast, best or ivector; gumi-fix, gumi-dep or "
    "map-svm from the papers; or your own .toml file.",
    show_default=False,
)
@click.option(
    "--out-of-set",
    type=InputPath,
    metavar="CORPUS",
    help='A corpus of other languages, from which the model learns to answer "none of these".',
)
@click.option(
    "--work-dir",
    type=OutputDir,
    help="Keep the intermediate files in this folder, so that a later run can reuse them. By "
    "default they go in a hidden folder beside MODEL, which is removed at the end.",
)
@click.option(
    "--max-hours",
    type=click.FloatRange(0, 1e9, min_open=True),
    metavar="H",
    help="Use at most this many hours of audio, divided equally among the languages. By default, "
    "all the audio is used.",
)
@click.option(
    "--encoder",
    metavar="NAME",
    help="Another encoder for the neural preset: a name on Hugging Face, or a folder.",
)
@launcher_option
@click.option(
    "--nj",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="The number of parallel jobs for the launcher. The default is one per core.",
)
@detector_option
@device_option
@json_option
@seed_option
@skip_bad_option
@allow_commands_option
def command(corpus: str, model: str, as_json: bool, **options: Any) -> None:
    """Train on CORPUS, write the file MODEL, and print the error to expect.

    CORPUS is a folder with one sub-folder per language (ideally language/speaker/file), a manifest,
    or anything else that prepare-data reads. Its eval split is never read. If training stops, run
    the same command again to resume. The default preset downloads an encoder; the fast preset does
    not.

    \b
    Example:
      lrtools train --preset fast corpus/ my.model
    """
    from lrtools.formats.files import is_stream
    from lrtools.report.display import format_json
    from lrtools.report.tables import format_forecast
    from lrtools.training.options import TrainingOptions
    from lrtools.training.run import train_model

    trained = train_model(corpus, model, TrainingOptions(**options))
    expected = trained.model.expected | {"doubtful_labels": trained.doubtful_labels}
    # Standard output may be carrying the model.
    on_stderr = is_stream(model) and model != os.devnull
    click.echo(format_json(expected) if as_json else format_forecast(expected), err=on_stderr)
