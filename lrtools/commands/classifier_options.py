"""Options of the commands that train classifiers."""

import click

from lrtools.commands.kinds import InputPath
from lrtools.commands.options import settings_options
from lrtools.settings.classifier import GaussianSettings

BALANCE_HELP = "Give every language the same weight, whatever its number of vectors."

folds_option = click.option(
    "--folds",
    type=InputPath,
    help="Cross-validate with this file, which has two columns: an utterance and its fold. For "
    "each fold F, a classifier trained without F is also written, with .F added to the output's "
    "name.",
)
gaussian_options = settings_options(
    GaussianSettings,
    shrinkage="How far to shrink the covariance towards its diagonal, from 0 to 1. The default is "
    "the Ledoit-Wolf estimate.",
    balance=BALANCE_HELP,
)
