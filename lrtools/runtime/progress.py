"""Progress of long work: a bar on a terminal, and a log line now and then otherwise."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger(__name__)

SECONDS_BEFORE_BAR = 1.0
SECONDS_BETWEEN_LINES = 15.0


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Pass the items on while reporting how many have gone by."""
    if not log.isEnabledFor(logging.INFO):
        yield from items
    elif sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # Its thread would rule out forking.
        yield from tqdm(items, label, total, leave=False, unit="", delay=SECONDS_BEFORE_BAR)
    else:
        last_line = time.monotonic()
        for count, item in enumerate(items, 1):
            yield item
            if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                log.info("%s: %d%s", label, count, f" of {total}" if total else "")
                last_line = time.monotonic()
