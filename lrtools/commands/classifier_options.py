"""Options of the commands that train classifiers."""

import click

from lrtools.commands.kinds import InputPath
from lrtools.commands.options import settings_options
from lrtools.settings.classifier import GaussianSettings

BALANCE_HELP = "Give every language the same weight, whatever its number of vectors."

folds_option = click.option(
    "--folds",
    type=InputPath,
    help="Two columns: utterance and fold. For each fold F, the classifier that did not see F is "
    "also written, with .F after the output's name.",
)
gaussian_options = settings_options(
    GaussianSettings,
    shrinkage="How far the covariance is shrunk towards its diagonal. "
    "By default, Ledoit and Wolf's estimate.",
    balance=BALANCE_HELP,
)
