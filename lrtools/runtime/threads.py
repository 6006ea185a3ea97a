"""How many threads to use, and how work is spread over them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from lrtools.runtime import cgroups
from lrtools.runtime.blas import one_blas_thread as one_blas_thread

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Item = TypeVar("Item")
Result = TypeVar("Result")

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_chosen_threads: int | None = None
_this_thread = threading.local()


def usable_cores() -> int:
    """The cores that affinity, a container's quota, a scheduler and OMP_NUM_THREADS all allow."""
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    limits += cgroups.core_limits()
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


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def most_under_way() -> int:
    return 2 * num_threads() + 1


def in_order(
    pool: "Executor", function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Map over a pool, with only a few items under way at a time, and shut it down."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) == most_under_way():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=not pending, cancel_futures=True)


def _peek(items: Iterable[Item], count: int) -> tuple[Iterator[Item], bool]:
    """The same items, and whether there are at most `count`."""
    remaining = iter(items)
    first = list(islice(remaining, count + 1))
    return chain(iter(first), remaining), len(first) <= count


def _become_worker() -> None:
    _this_thread.is_worker = True


def is_worker_thread() -> bool:
    return hasattr(_this_thread, "is_worker")


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], batch: int = 1
) -> Iterator[Result]:
    """Map over threads, in order.

    BLAS gets one thread a call, so results do not depend on the number of threads. Where maps are
    nested, the threads go to the outermost that has more than one batch.
    """
    with one_blas_thread:
        is_serial = num_threads() == 1 or is_worker_thread()
        if not is_serial:
            items, is_serial = _peek(items, batch)
        if is_serial:
            yield from map(function, items)
            return
        from concurrent.futures import ThreadPoolExecutor

        context = copy_context()  # The workers write in the caller's ledger.

        def of_batch(some: list[Item]) -> list[Result]:
            with one_blas_thread:
                return context.copy().run(list, map(function, some))

        pool = ThreadPoolExecutor(num_threads(), initializer=_become_worker)
        for done in in_order(pool, of_batch, in_batches(items, batch)):
            yield from done


def map_keyed(
    function: Callable[[list[Item]], Iterable[Result]],
    entries: Iterable[tuple[str, Item]],
    size: int,
) -> Iterator[tuple[str, Result]]:
    """`ordered_map` for a function of many values at once; each result keeps its value's key."""

    def of_batch(batch: list[tuple[str, Item]]) -> list[tuple[str, Result]]:
        results = function([value for _, value in batch])
        return list(zip((key for key, _ in batch), results, strict=True))

    for done in ordered_map(of_batch, in_batches(entries, size)):
        yield from done
