import shlex

import click

from lrtools.commands import main, module_of
from lrtools.commands.job_form import JobCommand, memory_option, threads_option
from lrtools.commands.options import launcher_option
from lrtools.jobs.array import JobArray
from lrtools.jobs.step import run_calls
from lrtools.jobs.task import Call


def run_command(words: list[str]) -> None:
    if click.get_current_context().info_name == "job":  # Its log should say what it ran.
        click.echo(f"# lrtools {shlex.join(words)}", err=True)
    if status := main.main(words, "lrtools", standalone_mode=False):
        raise SystemExit(status)


@click.command("step", cls=JobCommand)
@launcher_option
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

    A task is run again when its command line, a file that it read or wrote, or code that it ran has
    changed. COMMAND is not interpreted by a shell.

    \b
    Example:
      lrtools step --cmd "lrtools run" --mem 1G JOB=1:2 log/stats.JOB.log \\
        acc-stats final.ubm scp,shard=JOB/2:feats.scp stats.JOB.scp
    """
    if other_options:
        raise click.UsageError(
            f"no such option: {other_options[0]}; put the launcher's options inside --cmd"
        )
    lines = [[array.fill(word, number) for word in words] for number in array.numbers]
    calls = [Call.of(run_command, line, code=module_of(words[0])) for line in lines]
    run_calls(words[0], array, calls, cmd, mem, num_threads)
