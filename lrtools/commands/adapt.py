import os
from typing import Any

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, OutputFile
from lrtools.commands.options import (
    allow_commands_option,
    device_option,
    encoder_folder_option,
    json_option,
    seed_option,
    skip_bad_option,
)


@click.command("adapt", cls=Command)
@click.argument("model", type=InputPath)
@click.argument("corpus", type=InputPath)
@click.argument("new_model", type=OutputFile("model"))
@encoder_folder_option
@device_option
@json_option
@seed_option
@skip_bad_option
@allow_commands_option
def command(model: str, corpus: str, new_model: str, as_json: bool, **options: Any) -> None:
    """Fit MODEL to the clips in CORPUS, write NEW_MODEL, and say whether it helped.

    Languages of CORPUS that MODEL lacks are added, and MODEL keeps all its own languages. About 20
    clips per language, from several speakers, are enough. MODEL may be world or world-fast. CORPUS
    is laid out as for train, and its eval split is never read.

    \b
    Example:
      lrtools adapt my.model more/ adapted.model
    """
    from lrtools.adaptation.options import AdaptationOptions
    from lrtools.adaptation.outcome import format_outcome
    from lrtools.adaptation.run import adapt_model
    from lrtools.formats.files import is_stream
    from lrtools.report.display import format_json

    outcome = adapt_model(model, corpus, new_model, AdaptationOptions(**options)).outcome
    # Standard output may be carrying the model.
    on_stderr = is_stream(new_model) and new_model != os.devnull
    click.echo(format_json(outcome) if as_json else format_outcome(outcome), err=on_stderr)
