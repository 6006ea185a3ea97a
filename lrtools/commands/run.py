import logging

import click

from lrtools.commands.job_form import JobCommand, memory_option, threads_option
from lrtools.jobs.array import JobArray, Resources
from lrtools.jobs.back_ends import launch


@click.command("run", cls=JobCommand)
@click.option(
    "--backend", type=click.Choice(["local", "slurm"]), default="local", help="Where to run."
)
@memory_option
@threads_option
@click.option(
    "--gpu", type=click.IntRange(min=0), metavar="N", default=0, help="GPUs for each task."
)
@click.option(
    "--max-jobs-run",
    type=click.IntRange(min=1),
    metavar="N",
    help="The largest number of tasks to run at once. For local runs, the default is as many as "
    "the cores allow.",
)
@click.option(
    "--grace",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    default=60,
    help="How long to wait for a finished task's status file to appear on a network file system.",
)
def command(
    array: JobArray,
    words: list[str],
    other_options: tuple[str, ...],
    backend: str,
    mem: str | None,
    num_threads: int | None,
    gpu: int,
    max_jobs_run: int | None,
    grace: float,
) -> None:
    """Run COMMAND once for each number of the range, and wait. It fails unless every task succeeds.

    The number replaces JOB in COMMAND and LOG. Bash runs the command, so write a pipe as \\|.
    Options not listed here go to sbatch.

    \b
    Example:
      lrtools run --max-jobs-run 2 JOB=1:4 log/hello.JOB.log echo task JOB
    """
    if other_options and backend == "local":
        logging.getLogger(__name__).warning(
            "the local back end ignores %s", " ".join(other_options)
        )
    launch(array, Resources(mem, num_threads, gpu, max_jobs_run, other_options), backend, grace)
