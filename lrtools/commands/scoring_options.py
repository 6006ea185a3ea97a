"""Options of the commands that measure systems."""

from collections.abc import Callable
from typing import Any

import click

from lrtools.commands.kinds import InputPath


def _distinct_priors(
    _: click.Context, __: click.Parameter, priors: tuple[float, ...]
) -> tuple[float, ...]:
    if not all(0 < prior < 1 for prior in priors):
        raise click.BadParameter("give a probability between 0 and 1, such as 0.1")
    return tuple(dict.fromkeys(priors))


p_target_option = click.option(
    "--p-target",
    "priors",
    type=float,
    multiple=True,
    callback=_distinct_priors,
    metavar="P",
    help="Also report Cprimary, the mean cost at these target priors. Give the option once per "
    "prior; LRE17 and LRE22 use 0.5 and 0.1.",
)
clusters_option = click.option(
    "--clusters",
    type=InputPath,
    help="A file with two columns: a language and its cluster. It adds LRE15's Cavg within the "
    "clusters.",
)
log_likelihoods_option = click.option(
    "--log-likelihoods",
    is_flag=True,
    help="The scores are log-likelihoods or log-posteriors; turn them into detection LLRs.",
)


def compare_option(metavar: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--compare",
        type=InputPath,
        multiple=True,
        metavar=metavar,
        help="Another system, to compare with the first on the same speakers. May be repeated.",
    )
