"""A step is a set of tasks that can run side by side. Those that are up to date are skipped."""

import json
import logging
import os
import re
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import msgspec

from lrtools.errors import LrtoolsError
from lrtools.formats.files import open_output
from lrtools.jobs.array import JobArray, log_end
from lrtools.jobs.launcher import Launcher
from lrtools.jobs.task import Call, Task, stamp_beside

log = logging.getLogger(__name__)

_SECONDS_FOR_STAMPS = 10  # To cross a network file system


class Job(msgspec.Struct):
    """The tasks that one process of a launcher does, one after another."""

    tasks: list[Task]
    threads: int | None


def read_job(path: str, number: int) -> Job:
    return msgspec.convert(json.loads(Path(path).read_bytes())[str(number)], Job)


def _python_word() -> str:
    """Launchers put double quotes around a word that has spaces, and leave the others to bash."""
    if not re.search(r"\s", sys.executable):
        return shlex.quote(sys.executable)
    if re.search(r'["$`\\]', sys.executable):
        raise LrtoolsError(f"a launcher cannot carry {sys.executable}; use a plainer path")
    return sys.executable


def _unfinished(jobs: dict[int, Job], patience: float) -> list[int]:
    """The jobs that lack a stamp, after waiting that many seconds for the stamps to appear."""
    deadline = time.monotonic() + patience
    while True:
        missing = {
            number: Path(task.stamp)
            for number, job in jobs.items()
            for task in job.tasks
            if not os.path.exists(task.stamp)
        }
        if not missing or time.monotonic() >= deadline:
            return list(missing)
        time.sleep(0.2)
        os.listdir(next(iter(missing.values())).parent)  # Refreshes a network file system's view


def _report_warnings(logs: Sequence[Path]) -> None:
    warnings = [
        (path, line.partition("warning: ")[2])
        for path in logs
        if path.exists()
        for line in path.read_text(errors="replace").splitlines()
        if ": warning: " in line
    ]
    if warnings:
        more = f" (and {len(warnings) - 1} more in the logs)" if warnings[1:] else ""
        log.warning("%s: %s%s", *warnings[0], more)


def _with_free_variable(array: JobArray, text: str) -> JobArray:
    """Launchers replace their variable even inside paths, so it must be a word that none holds."""
    if not array.variable:
        return array
    pieces, variable = array.log_pattern.split(array.variable), "JOB"
    while any(variable in piece for piece in [*pieces, text]):
        variable += "_N"
    return JobArray(variable, array.numbers, variable.join(pieces))


def launch_jobs(
    name: str, array: JobArray, jobs: dict[int, Job], command: str, memory: str | None
) -> None:
    """Send a job for each number of the array through the launcher `command`, and wait."""
    launcher = Launcher.parse(command)
    first_log = array.log(array.numbers[0])
    launcher.require_plain(str(first_log))
    job_file = first_log.with_name(f".{first_log.name}.jobs")
    with open_output(job_file) as stream:
        stream.write(json.dumps(msgspec.to_builtins(jobs)).encode())

    # A shell reads these words, so the user's path goes in a form that has no meaning to it.
    words = [_python_word(), "-P", "-m", "lrtools", "job", quote(os.fsencode(job_file))]
    array = _with_free_variable(array, " ".join(words))
    numbers = [f"{array.variable}={min(jobs)}:{max(jobs)}"] if array.variable else []
    arguments = [*numbers, array.log_pattern, *words, array.variable or "1"]
    status = launcher.call(arguments, memory, jobs[min(jobs)].threads)

    failed = _unfinished(jobs, 0 if status else _SECONDS_FOR_STAMPS)
    if status or failed:
        path = array.log(min(failed or jobs))
        ending = "" if launcher.is_ours else f", which ends with:\n{log_end(path)}"
        raise LrtoolsError(f"{name} failed; fix the cause and run again. See {path}{ending}")
    _report_warnings([array.log(number) for number in jobs])


def run_calls(
    name: str,
    array: JobArray,
    calls: Sequence[Call],
    command: str | None,
    memory: str | None = None,
    threads: int | None = None,
) -> None:
    """Make one call for each number of the array: here, or through the launcher `command`."""
    pairs = zip(array.numbers, calls, strict=True)
    tasks = {number: Task(call, stamp_beside(array.log(number))) for number, call in pairs}
    tasks = {number: task for number, task in tasks.items() if not task.is_up_to_date()}
    if not command:
        for task in tasks.values():
            task.run()
        return
    if not tasks:
        log.info("%s is up to date", name)
        return

    for task in tasks.values():
        task.forget()
    if threads is None and len(calls) > 1:
        threads = 1  # run.pl sets no limit, and N jobs must not start N x cores threads.
    log_pattern = array.log_pattern
    has_gaps = list(tasks) != list(range(min(tasks), max(tasks) + 1))
    if has_gaps:  # Launchers take only unbroken ranges.
        tasks = dict(enumerate(tasks.values(), 1))
        log_pattern = log_pattern.removesuffix(".log") + ".redo.log"
    sent = JobArray(array.variable, range(min(tasks), max(tasks) + 1), log_pattern)
    jobs = {number: Job([task], threads) for number, task in tasks.items()}
    launch_jobs(name, sent, jobs, command, memory)
