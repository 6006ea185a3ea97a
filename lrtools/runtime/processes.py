"""`ordered_map` for many short items, whose work holds the interpreter lock too long for threads.

Forked workers start at once and inherit the function. They are used only where forking is safe: in
our own commands, on Linux, while no other thread runs and no GPU is open. Elsewhere, threads serve.
"""

import os
import pickle
import resource
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, cycle
from typing import Any

from lrtools.errors import LrtoolsError
from lrtools.runtime import ledger
from lrtools.runtime.threads import (
    Item,
    Result,
    in_order,
    most_under_way,
    num_threads,
    one_blas_thread,
    ordered_map,
    set_num_threads,
)

_SMALLEST_BATCH, _LARGEST_BATCH = 1 << 19, 1 << 21
_SMALLEST_ITEM = _LARGEST_BATCH // 32  # A small item may have a large result.
_BYTES_WORTH_FORKING = 1 << 23
_FILES_PER_WORKER, _SPARE_FILES = 4, 32
_may_fork = False
_work: Callable[[Any], Any]  # In a worker


def allow_forking() -> None:
    global _may_fork
    _may_fork = sys.platform == "linux"


def _batches(
    items: Iterable[Item], size: Callable[[Item], int]
) -> Iterator[tuple[list[Item], int]]:
    """Runs of items, each with its size. The first are small, so that a short job is shared too."""
    batch, filled, total = [], 0, 0
    for item in items:
        batch.append(item)
        filled += max(size(item), _SMALLEST_ITEM)
        if filled >= min(_SMALLEST_BATCH + total // 16, _LARGEST_BATCH):
            yield batch, filled
            batch, filled, total = [], 0, total + filled
    if batch:
        yield batch, filled


def _store(descriptor: int, value: object) -> int:
    """Batches and results travel in temporary files that all the processes have open.

    The executor's pipes would nearly double the parent's work, which limits the useful workers.
    """
    os.lseek(descriptor, 0, os.SEEK_SET)
    with open(descriptor, "wb", closefd=False) as stream:
        pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
    return descriptor


def _load(descriptor: int) -> Any:
    os.lseek(descriptor, 0, os.SEEK_SET)
    with open(descriptor, "rb", closefd=False) as stream:
        return pickle.load(stream)


def _start_worker(work: Callable[[Any], Any]) -> None:
    from multiprocessing import parent_process

    def die_with_parent() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    global _work
    _work = work
    set_num_threads(1)
    for stop in (signal.SIGHUP, signal.SIGINT):  # The parent answers these.
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda *_: None)  # Unlike SIG_IGN, no command inherits this.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=die_with_parent, daemon=True).start()


def _serve(descriptor: int) -> int:
    with ledger.kept() as used:
        result = _work(_load(descriptor))
    return _store(descriptor, (result, used))


def _forked_map(
    function: Callable[[Item], Result], items: Iterable[Item], num_workers: int
) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import active_children, get_context
    from tempfile import TemporaryFile

    with ExitStack() as stack:
        files = [stack.enter_context(TemporaryFile()).fileno() for _ in range(most_under_way())]
        stored = map(_store, cycle(files), items)
        pool = ProcessPoolExecutor(num_workers, get_context("fork"), _start_worker, (function,))
        try:
            with one_blas_thread:
                for descriptor in in_order(pool, _serve, stored):
                    result, used = _load(descriptor)
                    ledger.merge(used)
                    yield result
        except BrokenExecutor as error:
            raise LrtoolsError(
                "a worker was killed, perhaps for memory; lower --num-threads"
            ) from error
        finally:
            for worker in active_children():  # After a failure, nobody wants their results.
                worker.kill()


def _can_fork() -> bool:
    most_files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed_files = _FILES_PER_WORKER * num_threads() + _SPARE_FILES
    has_files = most_files == resource.RLIM_INFINITY or most_files >= needed_files
    is_alone = threading.active_count() == 1 and "torch" not in sys.modules
    return _may_fork and num_threads() > 1 and is_alone and has_files


def _plan(items: Iterable[Item], size: Callable[[Item], int]) -> tuple[Iterator[list[Item]], int]:
    """The batches, and how many forked workers the first of them show them to be worth."""
    sized, first, total = _batches(items, size), [], 0
    if _can_fork():
        for batch, filled in sized:
            first.append(batch)
            total += filled
            if total >= _BYTES_WORTH_FORKING and len(first) >= num_threads():
                break
    num_workers = min(len(first), num_threads()) if total >= _BYTES_WORTH_FORKING else 1
    return chain(iter(first), (batch for batch, _ in sized)), num_workers


def map_in_batches(
    function: Callable[[list[Item]], Result], items: Iterable[Item], size: Callable[[Item], int]
) -> Iterator[Result]:
    """A result for each batch. `size` says how much work an item is, in bytes of audio or frames.

    The batches do not depend on the number of workers, and so neither does a sum of the results.
    """
    batches, num_workers = _plan(items, size)
    if num_workers > 1:
        yield from _forked_map(function, batches, num_workers)
    else:
        yield from ordered_map(function, batches)


def map_each(
    function: Callable[[Item], Result], items: Iterable[Item], size: Callable[[Item], int]
) -> Iterator[Result]:
    """`map_in_batches` with a result for each item."""
    batches, num_workers = _plan(items, size)
    if num_workers > 1:
        for results in _forked_map(lambda batch: list(map(function, batch)), batches, num_workers):
            yield from results
    else:
        yield from ordered_map(function, chain.from_iterable(batches))


def map_large_items(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map_each` for items each of which is worth a worker."""
    return map_each(function, items, lambda _: _BYTES_WORTH_FORKING)


def _file_bytes(path: str) -> int:
    signature = ledger.signature(path)
    return signature[0] if signature else _LARGEST_BATCH


def map_over_files(
    function: Callable[[Item], Result], items: Sequence[Item], paths: Sequence[str]
) -> Iterator[Result]:
    """`map_each` for items that are read from these files."""
    if "-" in paths:  # A forked worker has no standard input.
        return ordered_map(function, items)
    numbers = range(len(items))
    return map_each(lambda n: function(items[n]), numbers, lambda n: _file_bytes(paths[n]))


def map_over_file_batches(
    function: Callable[[list[Item]], Result], items: Sequence[Item], paths: Sequence[str]
) -> Iterator[Result]:
    """`map_in_batches` on threads, for items that are read from these files."""
    batches = _batches(range(len(items)), lambda n: _file_bytes(paths[n]))
    return ordered_map(function, ([items[n] for n in batch] for batch, _ in batches))
