"""Progress of long work: a bar on a terminal, and a log line now and then otherwise."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger(__name__)

SECONDS_BEFORE_BAR = 1.0
SECONDS_BETWEEN_LINES = 15.0


def _describe(count: int, total: int | None, seconds: float) -> str:
    if not total:
        return str(count)
    left = timedelta(seconds=round(seconds / count * max(total - count, 0)))
    return f"{count} of {total}, about {left} left"


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Pass the items on while reporting how many have gone by."""
    if not log.isEnabledFor(logging.INFO):
        yield from items
    elif sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # Its thread would rule out forking.
        yield from tqdm(items, label, total, leave=False, unit="", delay=SECONDS_BEFORE_BAR)
    else:
        start = last_line = time.monotonic()
        for count, item in enumerate(items, 1):
            yield item
            if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                log.info("%s: %s", label, _describe(count, total, time.monotonic() - start))
                last_line = time.monotonic()
