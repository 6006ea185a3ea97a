import os
from urllib.parse import unquote_to_bytes

import click

from lrtools.commands.base import Command
from lrtools.jobs.step import read_job
from lrtools.runtime.threads import set_num_threads, usable_cores


@click.command("job", cls=Command)
@click.argument("jobs")
@click.argument("number", type=int)
def command(jobs: str, number: int) -> None:
    """Do the tasks of job NUMBER in the file JOBS, whose path is percent-encoded.

    `lrtools step` and `lrtools train --cmd` give this command to their launcher.
    """
    job = read_job(os.fsdecode(unquote_to_bytes(jobs)), number)
    if job.threads:
        set_num_threads(min(job.threads, usable_cores()))
    for task in job.tasks:
        task.run()
