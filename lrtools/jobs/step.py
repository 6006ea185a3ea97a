"""One step of a recipe: its tasks that are not up to date go through any Kaldi-style launcher."""

import json
import logging
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypedDict

from lrtools.errors import LrtoolsError
from lrtools.formats.files import open_output
from lrtools.jobs.array import JobArray, log_end
from lrtools.jobs.local import stop_descendants
from lrtools.jobs.stamps import forget, is_up_to_date, run_unless_done

log = logging.getLogger(__name__)

_SECONDS_FOR_STAMPS = 10  # To cross a network file system


class Task(TypedDict):
    words: list[str]  # An lrtools command line, which no shell ever sees
    stamp: str
    threads: int | None


def stamp_beside(log_path: Path) -> Path:
    return log_path.with_name(f".{log_path.name}.done")


def read_task(path: str, number: int) -> Task:
    return json.loads(Path(path).read_bytes())[str(number)]


def _plain_word(text: str) -> str:
    """Launchers quote the words that have spaces, and hand the others to bash as they are."""
    return text if re.search(r"\s", text) else shlex.quote(text)


def _unstamped(tasks: dict[int, Task], patience: float) -> list[int]:
    """The tasks that have not finished, after waiting that long for their stamps to appear."""
    deadline = time.monotonic() + patience
    while missing := [number for number in tasks if not os.path.exists(tasks[number]["stamp"])]:
        if time.monotonic() >= deadline:
            break
        time.sleep(0.2)
        folder = Path(tasks[missing[0]]["stamp"]).parent
        os.listdir(folder)  # Refreshes a network file system's view
    return missing


def _megabytes(size: str) -> float:
    match = re.fullmatch(r"(?i)([\d.]+)([KMGT]?)B?", size)
    return float(match[1]) * 1024.0 ** ("KMGT".index(match[2].upper() or "M") - 1) if match else 0


def _memory_request(launcher: str, memory: str | None) -> list[str]:
    """A step's request counts unless the launcher's own is larger."""
    own = max(map(_megabytes, re.findall(r"--mem[= ]+(\S+)", launcher)), default=0)
    return ["--mem", memory] if memory and _megabytes(memory) >= own else []


def _call_launcher(words: list[str]) -> int:
    try:
        process = subprocess.Popen(words, close_fds=False)
    except OSError as error:
        raise LrtoolsError(f"cannot run {words[0]}: {error.strerror}; check cmd.sh") from error
    try:
        return process.wait()
    except BaseException:
        process.terminate()  # The launcher cancels its own tasks.
        try:
            process.wait(30)
        finally:
            stop_descendants()
        raise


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


def run_step_here(
    array: JobArray, words: Sequence[str], run: Callable[[list[str]], object]
) -> None:
    """`run_step` with no launcher: the same stamps, but in this process."""
    for number in array.numbers:
        filled = [array.fill(word, number) for word in words]
        run_unless_done(stamp_beside(array.log(number)), filled, partial(run, filled))


def run_step(
    array: JobArray, words: Sequence[str], launcher: str, memory: str | None, threads: int | None
) -> None:
    """Run `lrtools WORDS` for each number of the array whose stamp is missing or out of date."""
    if threads is None and len(array.numbers) > 1:
        threads = 1  # run.pl sets no limit, and N tasks must not start N x cores threads.
    tasks: dict[int, Task] = {}
    for number in array.numbers:
        filled = [array.fill(word, number) for word in words]
        stamp = stamp_beside(array.log(number))
        if not is_up_to_date(stamp, filled):
            forget(stamp)
            tasks[number] = Task(words=filled, stamp=str(stamp), threads=threads)
    if not tasks:
        log.info("%s is up to date", array.log_pattern)
        return

    log_pattern = array.log_pattern
    if max(tasks) - min(tasks) >= len(tasks):  # Launchers take only unbroken ranges.
        tasks = dict(enumerate(tasks.values(), 1))
        log_pattern = log_pattern.removesuffix(".log") + ".redo.log"
    sent = JobArray(array.variable, range(min(tasks), max(tasks) + 1), log_pattern, "")
    task_file = array.log(array.numbers[0]).with_name(f".{array.log(array.numbers[0]).name}.tasks")
    with open_output(task_file) as stream:
        stream.write(json.dumps(tasks).encode())

    command = shlex.split(launcher)
    command += _memory_request(launcher, memory)
    command += ["--num-threads", str(threads)] if threads else []
    command += [f"{array.variable}={min(tasks)}:{max(tasks)}"] if array.variable else []
    command += [log_pattern, _plain_word(sys.executable), "-P", "-m", "lrtools", "task"]
    command += [_plain_word(str(task_file)), array.variable or "1"]
    status = _call_launcher(command)
    failed = _unstamped(tasks, 0 if status else _SECONDS_FOR_STAMPS)
    if status or failed:
        failed = failed or list(tasks)
        ours = "lrtools" in launcher  # Which has shown the end of the log already
        shown = "" if ours else f", which ends with:\n{log_end(sent.log(failed[0]))}"
        raise LrtoolsError(
            f"{words[0]} failed; mend the cause and run again. See {sent.log(failed[0])}{shown}"
        )
    _report_warnings([sent.log(number) for number in tasks])
