"""Kaldi's form for launchers: `[options] [JOB=1:N] LOG COMMAND...`."""

import click

from lrtools.commands.base import Command
from lrtools.jobs.array import RANGE, JobArray, join_command
from lrtools.runtime.shards import MAX_SHARDS

_SBATCH_FLAGS = {"--exclusive", "--hold", "-H", "--no-requeue", "--requeue", "--oversubscribe"}


class JobCommand(Command):
    """Passes its callback `array` and the `words` of the command, and any `other_options`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {
            name: p for p in self.get_params(ctx) if isinstance(p, click.Option) for name in p.opts
        }
        own: list[str] = []
        others: list[str] = []
        job_range, rest = None, list(args)
        while rest and (rest[0].startswith("-") or (not job_range and RANGE.fullmatch(rest[0]))):
            word = rest.pop(0)
            if not word.startswith("-"):
                job_range = RANGE.fullmatch(word)
                continue
            option = options.get(word.partition("=")[0])
            if option:
                has_value = not option.is_flag and "=" not in word
            else:
                following = rest[0] if rest else "-"
                attached = "=" in word or (not word.startswith("--") and len(word) > 2)
                has_value = not (
                    attached
                    or word in _SBATCH_FLAGS
                    or following.startswith("-")
                    or RANGE.fullmatch(following)
                )
            (own if option else others).extend(
                [word, rest.pop(0)] if has_value and rest else [word]
            )

        remaining = super().parse_args(ctx, own)
        if ctx.resilient_parsing:
            return remaining
        if len(rest) < 2:
            raise click.UsageError("give a log file, and then the command", ctx)
        variable, numbers = None, range(1, 2)
        if job_range:
            variable, first = job_range[1], int(job_range[2])
            numbers = range(first, int(job_range[3] or first) + 1)
            if first < 1 or not numbers or numbers.stop - first > MAX_SHARDS:
                raise click.UsageError(
                    f"{job_range[0]}: count up from 1, to at most {MAX_SHARDS} tasks", ctx
                )
            if len(numbers) > 1 and variable not in rest[0]:
                raise click.UsageError(
                    f"put {variable} in the log's name, so that each task has its own", ctx
                )
        array = JobArray(variable, numbers, rest[0], join_command(rest[1:]))
        ctx.params.update(array=array, words=rest[1:], other_options=tuple(others))
        return remaining

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "[JOB=1:N]", "LOG", "COMMAND..."]


memory_option = click.option("--mem", metavar="SIZE", help="Memory for each task, such as 4G.")
threads_option = click.option(
    "--num-threads", type=click.IntRange(1, 4096), metavar="N", help="Cores for each task."
)
