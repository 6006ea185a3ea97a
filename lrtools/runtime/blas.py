"""Keeping BLAS to one thread for a while, without disturbing the program that hosts us.

Our products are small and run side by side, and BLAS's waiting threads crawl on a busy machine.
"""

import sys
import threading
from functools import lru_cache
from typing import Any

Limits = list[tuple[Any, int]]  # Libraries, each with a number of threads


@lru_cache(maxsize=1)
def _libraries(num_modules: int) -> list[Any]:
    """The search is slow, so it is repeated only after more modules have been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _is_per_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _apply(limits: Limits) -> None:
    """threadpoolctl lets only the thread that last set a limit change it. Any of ours must."""
    from threadpoolctl import OpenBLASController

    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in limits:
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


def _limit(per_thread: bool) -> Limits:
    """Set the libraries of that scope to one thread, and return their earlier limits."""
    libraries = [one for one in _libraries(len(sys.modules)) if _is_per_thread(one) == per_thread]
    earlier = [(library, library.num_threads) for library in libraries]
    _apply([(library, 1) for library in libraries])
    return earlier


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.depth = 0
        self.earlier: Limits = []


class _OneBlasThread:
    """A `with` block. Blocks may nest and overlap, in any threads."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._earlier: Limits = []
        self._thread = _ThreadState()

    def __enter__(self) -> None:
        with self._lock:
            if self._depth == 0:
                self._earlier = _limit(per_thread=False)
            if self._thread.depth == 0:
                self._thread.earlier = _limit(per_thread=True)
            self._depth += 1
            self._thread.depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            self._thread.depth -= 1
            if self._thread.depth == 0:
                _apply(self._thread.earlier)
            if self._depth == 0:
                _apply(self._earlier)


one_blas_thread = _OneBlasThread()
