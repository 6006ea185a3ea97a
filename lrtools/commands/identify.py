from typing import Any

import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, NameList
from lrtools.commands.options import (
    channel_option,
    device_option,
    encoder_folder_option,
    json_option,
    model_detector_option,
)
from lrtools.errors import LrtoolsError
from lrtools.settings import SWITCH_COST
from lrtools.settings.front_end import Detector


def _parse_priors(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...] | None
) -> dict[str, float]:
    halves = [pair.rsplit("=", 1) for pair in pairs or ()]
    try:
        return {name.strip(): float(value) for name, value in halves}
    except ValueError:
        raise click.BadParameter("write pairs, as in eng=0.7,deu=0.2") from None


@click.command("identify", cls=Command)
@click.argument("model", type=InputPath)
@click.argument("audio", type=InputPath, nargs=-1, required=True)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "tsv", "json", "rttm", "audacity"]),
    default="table",
    help="json is one object a line. rttm and audacity imply --segments.",
)
@json_option
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="Languages to list. By default 3, or all in JSON.",
)
@click.option("--languages", type=NameList, help="Choose only among these.")
@click.option(
    "--priors",
    type=NameList,
    metavar="a=P,...",
    callback=_parse_priors,
    help="Prior probabilities; the languages not named share the rest. By default all are equal.",
)
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    default=0.0,
    help='Below this, answer "none of these".',
)
@channel_option
@click.option(
    "--offset",
    type=click.FloatRange(0, 1e9),
    metavar="S",
    default=0.0,
    help="Skip this many seconds.",
)
@click.option(
    "--max-speech",
    type=click.FloatRange(0.5, 1e9),
    metavar="S",
    help="Answer after this many seconds of speech, without waiting for a stream to end.",
)
@click.option("--segments", is_flag=True, help="Say which language is spoken when.")
@click.option(
    "--switch-cost",
    type=click.FloatRange(min=0),
    metavar="NATS",
    default=SWITCH_COST,
    help="For --segments: higher gives fewer changes.",
)
@model_detector_option
@encoder_folder_option
@device_option
def command(
    model: str,
    audio: tuple[str, ...],
    form: str,
    as_json: bool,
    top: int | None,
    segments: bool,
    switch_cost: float,
    detector: Detector | None,
    encoder: str | None,
    device: str,
    **choices: Any,
) -> None:
    """Say which of MODEL's languages is spoken in AUDIO: files, folders, or - for standard input.

    A file that cannot be read is reported in its place, the others go on, and the exit status is 1.

    \b
    Example:
      lrtools identify --languages deu,eng,fra my.model call.wav
    """
    import numpy as np

    from lrtools.answers.files import answer_all, expand_folders
    from lrtools.answers.output import AnswerWriter
    from lrtools.api import load_model

    form = "json" if as_json else form
    timed, paths = segments or form in ("rttm", "audacity"), expand_folders(audio)
    if form == "audacity" and len(paths) > 1:
        raise click.UsageError("Audacity labels are for one recording; give one, or use rttm")
    loaded = load_model(model, device, encoder=encoder, detector=detector)
    try:  # A mistaken language is bad usage, not a fault of each file.
        loaded.identify(np.zeros(0), 8000, languages=choices["languages"], priors=choices["priors"])
    except LrtoolsError as error:
        raise click.UsageError(f"{model}: {error}") from error

    def answer(path: str) -> Any:
        if timed:
            return loaded.segments(path, switch_cost=switch_cost, **choices)
        return [loaded.identify(path, **choices)]

    writer, failed = AnswerWriter(form, top, timed, paths, loaded.languages), []
    for line in writer.header():
        click.echo(line)
    for path, answers in zip(paths, answer_all(paths, answer), strict=True):
        for line in writer.lines(path, answers):
            click.echo(line)
        if isinstance(answers, LrtoolsError):
            failed.append(f"\n  {answers}")
    if failed:
        raise LrtoolsError(
            f"{len(failed)} of {len(paths)} files could not be read:{''.join(failed)}"
        )
