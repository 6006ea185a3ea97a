"""Sharing work out evenly."""

import heapq
from collections.abc import Sequence

MAX_SHARDS = 100_000


def balance(sizes: Sequence[float], count: int) -> list[int]:
    """A shard number from 0 for each item: largest first, each to the lightest shard so far."""
    loads = [(0.0, 0, shard) for shard in range(count)]
    shards = [0] * len(sizes)
    for item in sorted(range(len(sizes)), key=lambda item: -sizes[item]):
        load, members, shards[item] = loads[0]
        heapq.heapreplace(loads, (load + sizes[item], members + 1, shards[item]))
    return shards
