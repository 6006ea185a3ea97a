"""Doing the steps of a long job: in this process, or as jobs of a launcher."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lrtools.formats.record import digest
from lrtools.jobs.array import JobArray
from lrtools.jobs.step import Job, launch_jobs
from lrtools.jobs.task import Call, Task
from lrtools.runtime.processes import map_large_items
from lrtools.runtime.progress import progress
from lrtools.runtime.threads import num_threads

log = logging.getLogger(__name__)

_TASKS_PER_WORKER = 4  # With fewer, one task at a time on all the cores leaves less of them idle.


@dataclass(frozen=True)
class Runner:
    logs: Path
    launcher: str | None = None
    num_jobs: int = 1

    def _task(self, call: Call) -> Task:
        name = digest(ascii(call).encode())
        return Task(call, str(self.logs / "stamps" / f"{name}.done"))

    def _launch(self, name: str, tasks: list[Task], memory: float, threads: int | None) -> None:
        assert self.launcher
        count = min(self.num_jobs, len(tasks))
        jobs = {n + 1: Job(tasks[n::count], threads if count > 1 else None) for n in range(count)}
        for task in tasks:
            task.forget()
        (self.logs / "stamps").mkdir(parents=True, exist_ok=True)
        array = JobArray.with_logs(self.logs / name.replace(" ", "_"), count)
        launch_jobs(name, array, jobs, self.launcher, f"{math.ceil(memory / 2**20)}M")

    def run(
        self, name: str, calls: Sequence[Call], memory: float, are_shards: bool = False
    ) -> None:
        """Make the calls that are not up to date. Each may need `memory` bytes.

        Shards are small and many, so they run side by side on one core each.
        """
        tasks = [task for task in map(self._task, calls) if not task.is_up_to_date()]
        if not tasks:
            if calls:
                log.info("%s: up to date", name)
            return
        log.info("%s: %d task(s)", name, len(tasks))
        if self.launcher:
            self._launch(name, tasks, memory, 1 if are_shards else None)
            return
        side_by_side = are_shards and len(tasks) >= _TASKS_PER_WORKER * num_threads()
        done = map_large_items(Task.run, tasks) if side_by_side else map(Task.run, tasks)
        for _ in progress(done, name, len(tasks)) if are_shards else done:
            pass
