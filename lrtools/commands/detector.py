"""The option of every command that looks for speech in audio."""

from typing import get_args

import click

from lrtools.settings.front_end import Detector

detector_option = click.option(
    "--detector",
    type=click.Choice(get_args(Detector)),
    default="trained",
    help="Voice activity detection: a trained network that also drops music and noise, "
    "or the energy rule alone.",
)
