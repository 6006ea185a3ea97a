"""How many threads to use, and the one way in which work is spread over them."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_chosen_threads: int | None = None


def usable_cores() -> int:
    """The cores that affinity, a container's quota, a scheduler and OMP_NUM_THREADS all allow."""
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    if _CONTAINER_QUOTA.exists():
        quota, period = _CONTAINER_QUOTA.read_text().split()
        if quota != "max":
            limits.append(-(-int(quota) // int(period)))
    for variable in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "NSLOTS"):
        if os.environ.get(variable, "").isdecimal():
            limits.append(int(os.environ[variable]))
    return max(1, min(limits))


def num_threads() -> int:
    return _chosen_threads or usable_cores()


def set_num_threads(count: int) -> None:
    """Limit this process and its children. BLAS obeys only if NumPy is not yet loaded."""
    global _chosen_threads
    _chosen_threads = count
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(count)))


class _OneBlasThread:
    """A block in which BLAS keeps to one thread. Blocks may overlap, in any threads.

    Our products are small, and BLAS's waiting threads crawl on a busy machine.
    """

    def __init__(self) -> None:
        self._lock, self._depth, self._num_modules = threading.RLock(), 0, 0

    def __enter__(self) -> None:
        from threadpoolctl import ThreadpoolController

        with self._lock:
            if not self._depth:
                if self._num_modules != len(sys.modules):  # Looking for libraries is slow.
                    self._controller, self._num_modules = ThreadpoolController(), len(sys.modules)
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], batch: int = 1
) -> Iterator[Result]:
    """Map over threads, in order, holding only a few batches of items at a time.

    BLAS gets one thread a call, so results do not depend on the number of threads.
    """
    threads = num_threads()
    with one_blas_thread:
        if threads == 1:
            yield from map(function, items)
            return
        from concurrent.futures import Future, ThreadPoolExecutor

        pending: deque[Future[list[Result]]] = deque()
        pool = ThreadPoolExecutor(threads)
        try:
            for chunk in in_batches(items, batch):
                pending.append(pool.submit(list, map(function, chunk)))
                if len(pending) > 2 * threads:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
