"""The Slurm back end. It needs no accounting, and never trusts `sbatch --wait`."""

import logging
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from lrtools.errors import LrtoolsError
from lrtools.jobs.array import JobArray, Resources, reported_statuses, write_task_script

log = logging.getLogger(__name__)

_ENDED = {
    "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED",
    "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT",
}  # fmt: skip
_STOP_SIGNALS = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM}
# These would hide jobs, pass the submitting job's memory off as the tasks', or block sbatch.
_NOT_PASSED_ON = ("SQUEUE_", "SLURM_MEM_PER_", "SBATCH_WAIT")
_DEFAULT_MAX_ARRAY_SIZE = 1001
_SQUEUE_OPTIONS = ("--noheader", "--array", "--states=all", "--format=%K %T")
_MAX_POLL_SECONDS = 10.0
_MAX_SECONDS_UNREACHABLE = 900


def _call(*arguments: str) -> subprocess.CompletedProcess[str]:
    environment = {name: v for name, v in os.environ.items() if not name.startswith(_NOT_PASSED_ON)}
    # In a session of its own, the call outlives a Ctrl-C.
    return subprocess.run(
        arguments, capture_output=True, text=True, env=environment, start_new_session=True
    )


def _largest_array() -> int:
    config = _call("scontrol", "show", "config").stdout
    size = re.search(r"MaxArraySize\s*=\s*(\d+)", config)
    limits = [int(size[1]) if size else _DEFAULT_MAX_ARRAY_SIZE]
    return max(1, min(limits + [int(n) for n in re.findall(r"max_array_tasks=(\d+)", config)]))


def _sbatch_arguments(array: JobArray, resources: Resources, count: int, folder: Path) -> list[str]:
    throttle = f"%{resources.max_running}" if resources.max_running else ""
    name = Path(array.log_pattern).name.split(".")[0] or "lrtools"
    options = [word for word in resources.scheduler_options if word not in ("-W", "--wait")]
    # sbatch refuses --mem beside --mem-per-cpu, so the user's --mem-per-* wins.
    memory = None if any(word.startswith("--mem-per-") for word in options) else resources.memory
    return [
        "sbatch",
        "--parsable",
        f"--job-name={name}",
        f"--array=0-{count - 1}{throttle}",
        f"--output={str(folder).replace('%', '%%')}/%A_%a.out",
        f"--cpus-per-task={resources.threads or 1}",
        *([f"--mem={memory}"] if memory else []),
        *([f"--gres=gpu:{resources.gpus}"] if resources.gpus else []),
        *options,
    ]


def _wait(job: str, cluster: list[str]) -> dict[int, str]:
    """Each index's last state, once none is pending or running. Forgotten ones are absent."""
    started = reachable = time.monotonic()
    while True:
        time.sleep(min(0.2 + (time.monotonic() - started) / 20, _MAX_POLL_SECONDS))
        result = _call("squeue", *cluster, *_SQUEUE_OPTIONS, "-j", job)
        if "Invalid job id" in result.stderr:
            return {}
        if result.returncode:  # A busy controller says nothing about the tasks.
            if time.monotonic() - reachable > _MAX_SECONDS_UNREACHABLE:
                raise LrtoolsError(f"squeue keeps failing for job {job}: {result.stderr.strip()}")
            continue
        reachable = time.monotonic()
        rows = [line.split() for line in result.stdout.splitlines()]
        rows = [row for row in rows if row and row[0] != "CLUSTER:"]
        if all(row[-1] in _ENDED for row in rows):
            return {int(row[0]): row[-1] for row in rows if row[0].isdecimal()}


def _submit_and_wait(arguments: list[str]) -> tuple[str, dict[int, str]]:
    job, cluster = "", []
    try:
        # An interruption waits until the job's id is known, so that the job can be cancelled.
        earlier = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            result = _call(*arguments)
            if printed := re.findall(r"(?m)^(\d+)(?:;(\S+))?", result.stdout):
                job, name = printed[-1]
                cluster = [f"--clusters={name}"] if name else []
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
        if result.returncode or not job:
            raise LrtoolsError(
                f"sbatch refused the job; check its options: {result.stderr.strip()}"
            )
        log.info("submitted Slurm job %s", job)
        return job, _wait(job, cluster)
    except BaseException:
        if job:
            _call("scancel", *cluster, job)
        raise


def run_on_slurm(
    array: JobArray, resources: Resources, folder: Path, grace: float
) -> dict[int, str]:
    """Run all the tasks, as several arrays if the site's limit is lower.

    Returns how those ended that Slurm stopped.
    """
    if not shutil.which("sbatch"):
        raise LrtoolsError(
            "sbatch is not on the PATH; run this on the cluster, or use --backend local"
        )
    script = write_task_script(array, folder, resources.threads or 1)
    size, endings = _largest_array(), {}
    for first in range(0, len(array.numbers), size):
        numbers = array.numbers[first : first + size]
        arguments = _sbatch_arguments(array, resources, len(numbers), folder)
        job, states = _submit_and_wait([*arguments, str(script), str(numbers[0]), "slurm"])

        # Only a task that Slurm saw finish, or has forgotten, can still have a report on its way.
        due = {numbers[i] for i in states if states[i] == "COMPLETED"} if states else set(numbers)
        deadline = time.monotonic() + grace
        while not due <= reported_statuses(folder).keys() and time.monotonic() < deadline:
            time.sleep(0.2)
        for index, number in enumerate(numbers):
            if states.get(index, "COMPLETED") not in ("COMPLETED", "FAILED"):
                endings[number] = f"ended as {states[index]} in Slurm job {job}"
            if (notes := folder / f"{job}_{index}.out").exists() and notes.stat().st_size:
                with open(array.log(number), "ab") as task_log:
                    task_log.write(notes.read_bytes())
        if "CANCELLED" in states.values():  # Someone wants it stopped: submit no more.
            break
    return endings
