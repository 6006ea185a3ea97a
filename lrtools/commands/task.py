import shlex
from pathlib import Path

import click

from lrtools.commands import main
from lrtools.jobs.stamps import run_and_stamp
from lrtools.jobs.step import read_task
from lrtools.runtime.threads import set_num_threads, usable_cores


def run_here(words: list[str]) -> None:
    if status := main.main(words, "lrtools", standalone_mode=False):
        raise SystemExit(status)


@click.command("task")
@click.argument("tasks", type=click.Path(exists=True, dir_okay=False))
@click.argument("number", type=int)
def command(tasks: str, number: int) -> None:
    """Run task NUMBER of the file TASKS, and stamp it. `lrtools step` launches this."""
    task = read_task(tasks, number)
    click.echo(f"# lrtools {shlex.join(task['words'])}", err=True)
    if task["threads"]:
        set_num_threads(min(task["threads"], usable_cores()))
    run_and_stamp(Path(task["stamp"]), task["words"], lambda: run_here(task["words"]))
