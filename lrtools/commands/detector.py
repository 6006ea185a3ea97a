"""The option of every command that looks for speech in audio."""

from typing import get_args

import click

from lrtools.settings.front_end import Detector

detector_option = click.option(
    "--detector",
    type=click.Choice(get_args(Detector)),
    default="trained",
    help="The voice activity detector: a trained network that also drops music and noise, or only "
    "the energy rule.",
)
