"""Kaldi's form for launchers: `[options] [JOB=1:N] LOG COMMAND...`."""

import re

import click
from click.core import augment_usage_errors

from lrtools.commands.base import Command
from lrtools.commands.config import options_by_flag
from lrtools.jobs.array import RANGE, JobArray, join_command
from lrtools.runtime.shards import MAX_SHARDS

_SBATCH_FLAGS = {  # Those that take no value, or one only after `=`
    "--contiguous", "--exclusive", "--get-user-env", "--hold", "--ignore-pbs", "--nice",
    "--no-kill", "--no-requeue", "--overcommit", "--oversubscribe", "--propagate", "--reboot",
    "--requeue", "--spread-job", "--use-min-nodes", "--verbose", "--wait",
    "-H", "-O", "-W", "-k", "-s", "-v",
}  # fmt: skip


def _takes_value(word: str, following: str, option: click.Option | None) -> bool:
    """For an option of sbatch's, which we do not know, the words themselves must tell."""
    if "=" in word:
        return False
    if option:
        return not option.is_flag
    is_whole = word in _SBATCH_FLAGS or (not word.startswith("--") and len(word) > 2)
    is_range = RANGE.fullmatch(following) and ":" in following
    return not (is_whole or following.startswith("-") or is_range)


def _array(job_range: re.Match[str] | None, log: str, words: list[str]) -> JobArray:
    if not job_range:
        return JobArray(None, range(1, 2), log, join_command(words))
    variable, first = job_range[1], int(job_range[2])
    numbers = range(first, int(job_range[3] or first) + 1)
    if first < 1 or not 0 < numbers.stop - first <= MAX_SHARDS:
        raise click.UsageError(f"{job_range[0]}: count up from 1, to at most {MAX_SHARDS} tasks")
    if len(numbers) > 1 and variable not in log:
        raise click.UsageError(f"put {variable} in the log's name, so that each task has its own")
    return JobArray(variable, numbers, log, join_command(words))


class JobCommand(Command):
    """Passes its callback `array` and the `words` of the command, and any `other_options`."""

    quiet_flags = ("--quiet",)  # -q is sbatch's --qos.

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = options_by_flag(self.get_params(ctx))
        own: list[str] = []
        others: list[str] = []
        job_range, rest = None, list(args)
        while rest and (rest[0].startswith("-") or (not job_range and RANGE.fullmatch(rest[0]))):
            word = rest.pop(0)
            if word == "--":
                continue
            if not word.startswith("-"):
                job_range = RANGE.fullmatch(word)
                continue
            word = re.sub(r"^-c(?=\d)", "--num-threads=", word)
            option = known.get(word.partition("=")[0])
            value = [rest.pop(0)] if rest and _takes_value(word, rest[0], option) else []
            (own if option else others).extend([word, *value])

        remaining = super().parse_args(ctx, own)
        if not ctx.resilient_parsing:
            with augment_usage_errors(ctx):
                if len(rest) < 2:
                    raise click.UsageError("give a log file, and then the command")
                array = _array(job_range, rest[0], rest[1:])
            ctx.params.update(array=array, words=rest[1:], other_options=tuple(others))
        return remaining

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "[JOB=1:N]", "LOG", "COMMAND..."]


memory_option = click.option("--mem", metavar="SIZE", help="Memory for each task, such as 4G.")
threads_option = click.option(
    "--num-threads",
    "--cpus-per-task",
    "-c",
    type=click.IntRange(1, 4096),
    metavar="N",
    help="Cores for each task.",
)
