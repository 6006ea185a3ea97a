from typing import Any

import click
from click.shell_completion import CompletionItem

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputDir, OutputFile
from lrtools.commands.options import (
    allow_commands_option,
    device_option,
    json_option,
    seed_option,
    skip_bad_option,
)
from lrtools.settings import MAX_HOURS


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
    help="default, best, neural, ivector; the papers' gumi-fix, gumi-dep, map-svm; "
    "or a .toml file.",
)
@click.option(
    "--out-of-set",
    type=InputPath,
    metavar="CORPUS",
    help='Other languages, from which to learn "none of these".',
)
@click.option(
    "--work-dir",
    type=OutputDir,
    help="Keep the features here. By default a hidden folder beside MODEL, removed at the end.",
)
@click.option(
    "--max-hours",
    type=click.FloatRange(min=0, min_open=True),
    metavar="H",
    default=MAX_HOURS,
    help="Sample at most this much audio, evenly by language and speaker. "
    "A short clip counts as 9 s.",
)
@click.option(
    "--encoder",
    metavar="NAME",
    help="Another encoder for the neural preset: a name on Hugging Face, or a folder.",
)
@device_option
@json_option
@seed_option
@skip_bad_option
@allow_commands_option
def command(corpus: str, model: str, as_json: bool, **options: Any) -> None:
    """Train on CORPUS, write the file MODEL, and print the error to expect.

    CORPUS is a folder with a sub-folder a language (best: language/speaker/file), a manifest, or
    anything else that prepare-data reads. Its eval split is never read. If training stops, run
    the same command again to resume.

    \b
    Example:
      lrtools train corpus/ my.model
    """
    from lrtools.report.display import format_json
    from lrtools.report.tables import format_forecast
    from lrtools.training.run import TrainingOptions, train_model

    expected = train_model(corpus, model, TrainingOptions(**options)).expected
    click.echo(format_json(expected) if as_json else format_forecast(expected))
