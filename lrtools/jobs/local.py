"""The local back end: tasks as processes of this machine."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lrtools.jobs.array import JobArray, Resources, write_task_script
from lrtools.runtime.threads import usable_cores

if TYPE_CHECKING:
    import psutil

_SECONDS_TO_STOP = 3


def descendants() -> list["psutil.Process"]:
    import psutil

    return psutil.Process().children(recursive=True)


def stop(processes: list["psutil.Process"]) -> None:
    """Ask the processes to end, and kill those that do not."""
    import psutil

    for send_signal in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                send_signal(process)
        _, processes = psutil.wait_procs(processes, _SECONDS_TO_STOP)


def run_locally(array: JobArray, resources: Resources, folder: Path) -> dict[int, str]:
    """Run all the tasks, sharing the cores out among them. Returns how the killed ones ended."""
    cores = usable_cores()
    at_once = resources.max_running or max(1, cores // (resources.threads or 1))
    at_once = min(at_once, len(array.numbers))
    threads = min(resources.threads or max(1, cores // at_once), cores)
    script = write_task_script(array, folder, threads)

    def run_task(number: int) -> int:
        # A task inherits the recipe's lock, and so holds it should the recipe be killed.
        return subprocess.call(["bash", script, str(number)], close_fds=False)

    with ThreadPoolExecutor(at_once) as pool:
        try:
            statuses = dict(zip(array.numbers, pool.map(run_task, array.numbers), strict=True))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop(descendants())
            raise
    return {n: f"was killed by signal {-status}" for n, status in statuses.items() if status < 0}
