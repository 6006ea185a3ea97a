"""The local back end: tasks as processes of this machine."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

from lrtools.jobs.array import JobArray, Resources, write_task_script
from lrtools.runtime.threads import usable_cores

_POLL_SECONDS = 0.005
_SECONDS_TO_STOP = 3


def stop_descendants() -> None:
    import psutil

    processes = psutil.Process().children(recursive=True)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                stop(process)
        _, processes = psutil.wait_procs(processes, _SECONDS_TO_STOP)


def run_locally(array: JobArray, resources: Resources, folder: Path) -> dict[int, str]:
    """Run all the tasks, sharing the cores out among them. Returns how the killed ones ended."""
    cores = usable_cores()
    at_once = resources.max_running or max(1, cores // (resources.threads or 1))
    at_once = min(at_once, len(array.numbers))
    threads = min(resources.threads or max(1, cores // at_once), cores)
    script = write_task_script(array, folder, threads)
    waiting = list(reversed(array.numbers))
    running: dict[int, subprocess.Popen[bytes]] = {}
    endings = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                number = waiting.pop()
                # A task inherits the recipe's lock, and so holds it should the recipe be killed.
                running[number] = subprocess.Popen(["bash", script, str(number)], close_fds=False)
            time.sleep(_POLL_SECONDS)
            for number in [number for number, task in running.items() if task.poll() is not None]:
                if (code := running.pop(number).returncode) < 0:
                    endings[number] = f"was killed by signal {-code}"
    except BaseException:
        stop_descendants()
        raise
    return endings
