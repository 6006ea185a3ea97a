"""The limits that a container, systemd or a scheduler sets through Linux's control groups."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

_MEMBERSHIPS, _ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _settings(*names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each group around this process that sets a limit there."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else []:
        _, controllers, own = line.split(":", 2)
        for group in (Path(own), *Path(own).parents):
            files = [_ROOT / controllers / group.relative_to("/") / name for name in names]
            if all(file.exists() for file in files):
                words = " ".join(file.read_text() for file in files).split()
                if all(word.isdecimal() for word in words):  # No limit is `max` or -1.
                    yield list(map(int, words))


def memory_limits() -> list[int]:
    return [limit for (limit,) in (*_settings("memory.max"), *_settings("memory.limit_in_bytes"))]


@cache
def core_limits() -> list[int]:
    quotas = (*_settings("cpu.max"), *_settings("cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return [-(-quota // period) for quota, period in quotas]
