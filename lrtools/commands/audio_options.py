"""Options that say how to read the audio files."""

from collections.abc import Callable
from typing import Any

import click

from lrtools.audio.raw_formats import CODINGS, RawFormat
from lrtools.errors import LrtoolsError


def _check_raw_format(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    try:
        if text is not None:
            RawFormat.parse(text)
    except LrtoolsError as error:
        raise click.BadParameter(str(error)) from error
    return text


def audio_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `track` and `raw_format`, which are the fields of a `Recording`."""
    track = click.option(
        "--track",
        type=click.IntRange(min=0),
        metavar="N",
        help="Use this audio track of a video, counting from 0. By default, the main track is "
        "used.",
    )
    raw_format = click.option(
        "--raw-format",
        metavar="CODING[:RATE[:CHANNELS]]",
        callback=_check_raw_format,
        help="How to read audio that has no header, as in mulaw or s16le:16000. "
        f"The codings are {', '.join(CODINGS)}.",
    )
    return track(raw_format(function))
