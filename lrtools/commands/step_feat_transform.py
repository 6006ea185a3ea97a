from pathlib import Path

import click

from lrtools.commands.base import Command


@click.command("step-feat-transform", cls=Command)
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("iteration", type=click.IntRange(min=0))
@click.argument("language", type=click.IntRange(min=1))
def command(work: Path, iteration: int, language: int) -> None:
    """Do one ITERATION for one LANGUAGE, counted from 1. `train-feat-transform` launches this."""
    from lrtools.transform.jobs import run_job

    run_job(work, iteration, language - 1)
