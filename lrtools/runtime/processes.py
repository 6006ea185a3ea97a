"""`ordered_map` for many audio files: that work holds the interpreter lock too long for threads.

Forked workers start at once and need nothing pickled but their results. Forking is safe only in
our own commands on Linux, and without PyTorch; elsewhere this uses threads.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from lrtools.errors import LrtoolsError
from lrtools.runtime import ledger
from lrtools.runtime.threads import (
    Item,
    Result,
    in_order,
    num_threads,
    one_blas_thread,
    ordered_map,
    set_num_threads,
)

_FEWEST_BATCHES = 8
_BYTES_A_BATCH, _ITEMS_A_BATCH = 1 << 20, 32
_may_fork = False
_work: Callable[[range], list[Any]]  # In a worker


def allow_forking() -> None:
    global _may_fork
    _may_fork = sys.platform == "linux"


def _batches(paths: Sequence[str]) -> list[range]:
    """Runs of files that are small together, so that few results wait in memory."""
    starts, filled = [], _BYTES_A_BATCH
    for index, path in enumerate(paths):
        if filled >= _BYTES_A_BATCH:
            starts.append(index)
            filled = 0
        filled += max(
            (ledger.signature(path) or [_BYTES_A_BATCH])[0], _BYTES_A_BATCH // _ITEMS_A_BATCH
        )
    return list(map(range, starts, [*starts[1:], len(paths)]))


def _start_worker(work: Callable[[range], list[Any]]) -> None:
    from multiprocessing import parent_process

    def die_with_parent() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    global _work
    _work = work
    set_num_threads(1)
    for stop in (signal.SIGHUP, signal.SIGINT):  # The parent answers these.
        signal.signal(stop, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=die_with_parent, daemon=True).start()


def _run_batch(batch: range) -> tuple[list[Any], ledger.Ledger]:
    with ledger.kept() as used, one_blas_thread:
        return _work(batch), used


def map_over_files(
    function: Callable[[Item], Result], items: Sequence[Item], paths: Sequence[str]
) -> Iterator[Result]:
    """`paths` are the items' files. The workers start now, before any output is opened."""

    def work(batch: range) -> list[Result]:
        return [function(items[index]) for index in batch]

    can_fork = _may_fork and "torch" not in sys.modules and "-" not in paths
    if not can_fork or num_threads() == 1 or len(batches := _batches(paths)) < _FEWEST_BATCHES:
        return ordered_map(function, items)

    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(
        min(num_threads(), len(batches)), get_context("fork"), _start_worker, (work,)
    )
    pool.submit(int)

    def results() -> Iterator[list[Result]]:
        try:
            for done, used in in_order(pool, _run_batch, batches):
                ledger.merge(used)
                yield done
        except BrokenExecutor as error:
            raise LrtoolsError(
                "a worker was killed, perhaps for memory; lower --num-threads"
            ) from error

    return chain.from_iterable(results())
