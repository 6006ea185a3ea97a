import click

from lrtools.commands.job_form import JobCommand, memory_option, threads_option
from lrtools.commands.task import run_here
from lrtools.jobs.array import JobArray
from lrtools.jobs.step import run_step, run_step_here


@click.command("step", cls=JobCommand)
@click.option(
    "--cmd", metavar="LAUNCHER", help="Such as 'lrtools run' or 'queue.pl'. Without it, run here."
)
@memory_option
@threads_option
def command(
    array: JobArray,
    words: list[str],
    other_options: tuple[str, ...],
    cmd: str | None,
    mem: str | None,
    num_threads: int | None,
) -> None:
    """Run the lrtools COMMAND for each task, unless it has finished before and nothing has changed.

    A task is run again when its command line, a file that it read or wrote, or code that it ran
    has changed. No shell sees COMMAND.

    \b
    Example:
      lrtools step --cmd "lrtools run" --mem 1G JOB=1:2 log/stats.JOB.log \\
        acc-stats final.ubm scp,shard=JOB/2:feats.scp stats.JOB.scp
    """
    if other_options:
        raise click.UsageError(f"no such option: {other_options[0]}; give a launcher's in --cmd")
    if cmd:
        run_step(array, words, cmd, mem, num_threads)
    else:
        run_step_here(array, words, run_here)
