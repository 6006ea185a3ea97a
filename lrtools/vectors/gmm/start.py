"""The UBM's start: grown from one Gaussian by splitting, on a bounded sample of the frames."""

import logging
import math
import zlib
from collections.abc import Iterable

import numpy as np

from lrtools.settings.ubm import UbmSettings
from lrtools.vectors.gmm.em import BatchMap, UbmStats, expect, maximise
from lrtools.vectors.gmm.model import Gmm

log = logging.getLogger(__name__)

GROWTH = 1.08
# Few components need few frames, so the early sizes cost nearly nothing.
STEP_FRAMES_PER_COMPONENT = 100
FEWEST_STEP_FRAMES = 5000
SMALL_MIXTURE = 32
_SPLIT_DISTANCE = 0.8  # In deviations: the mean of a half Gaussian
_FINAL_STEPS = (1, 1, 2)  # Each one's frames, as a multiple of the usual


def sample_frames(
    utterances: Iterable[tuple[str, np.ndarray]], count: int, seed: int
) -> np.ndarray:
    """A uniform sample in random order, the same in whatever order the utterances come.

    Each frame draws a ticket from its utterance's key, and the lowest tickets stay.
    """
    capacity = count + count // 4
    pool, tickets = np.zeros((0, 0), np.float32), np.full(capacity, np.inf)
    free, cutoff = np.arange(capacity), np.inf
    for key, frames in utterances:
        if not len(frames):
            continue
        if not pool.size:
            pool = np.empty((capacity, frames.shape[1]), np.float32)
        drawn = np.random.default_rng([seed, zlib.crc32(key.encode())]).random(len(frames))
        waiting = np.flatnonzero(drawn < cutoff)
        while len(waiting):
            if not len(free):
                order = np.argpartition(tickets, count)
                free, cutoff = order[count:], tickets[order[count]]
                tickets[free] = np.inf
            now, waiting = waiting[: len(free)], waiting[len(free) :]
            slots, free = free[: len(now)], free[len(now) :]
            pool[slots], tickets[slots] = frames[now], drawn[now]
    return pool[np.argsort(tickets)[: min(count, np.isfinite(tickets).sum())]]


def _split(gmm: Gmm, count: int, rng: np.random.Generator) -> Gmm:
    """Halve the `count` heaviest components, each in a random direction."""
    chosen = np.argsort(-gmm.weights, kind="stable")[:count]
    directions = rng.standard_normal((count, gmm.dimension))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    offsets = _SPLIT_DISTANCE * np.sqrt(gmm.variances[chosen]) * directions
    weights, means = gmm.weights.copy(), gmm.means.copy()
    weights[chosen] /= 2
    means[chosen] -= offsets
    return Gmm(
        np.concatenate([weights, weights[chosen]]),
        np.vstack([means, means[chosen] + 2 * offsets]),
        np.vstack([gmm.variances, gmm.variances[chosen]]),
    )


def _merge_closest(gmm: Gmm) -> Gmm:
    """Join the two components whose joining adds least spread (Ward's rule)."""
    weights, means, variances = gmm.weights.copy(), gmm.means.copy(), gmm.variances.copy()
    points = ((means - weights @ means) / np.sqrt(weights @ variances)).astype(np.float32)
    lengths, inverse = np.einsum("cd,cd->c", points, points), (1 / weights).astype(np.float32)
    costs = (lengths[:, None] + lengths - 2 * points @ points.T) / (inverse[:, None] + inverse)
    np.fill_diagonal(costs, np.inf)
    kept, gone = pair = list(np.unravel_index(costs.argmin(), costs.shape))
    shares = weights[pair] / weights[pair].sum()
    centre = shares @ means[pair]
    variances[kept] = shares @ (variances[pair] + (means[pair] - centre) ** 2)
    weights[kept], means[kept] = weights[pair].sum(), centre
    left = np.arange(len(weights)) != gone
    return Gmm(weights[left], means[left], variances[left])


def grow_gmm(sample: np.ndarray, settings: UbmSettings, map_batches: BatchMap) -> Gmm:
    """A GMM of the full size, from frames in random order."""
    rng, position = np.random.default_rng(settings.seed), 0

    def refine(gmm: Gmm, multiple: int = 1) -> Gmm:
        """One EM step. The frames differ each time, or the components would learn them by heart."""
        nonlocal position
        count = multiple * max(FEWEST_STEP_FRAMES, STEP_FRAMES_PER_COMPONENT * gmm.num_components)
        rows = position + np.arange(min(count, len(sample)))
        position = (position + len(rows)) % len(sample)
        totals = expect(gmm, [sample.take(rows, axis=0, mode="wrap")], map_batches)
        return maximise(totals, settings.variance_floor)[0]

    first = sample[:FEWEST_STEP_FRAMES].astype(np.float64)
    moments = np.hstack([len(first), first.sum(axis=0), (first**2).sum(axis=0)])
    gmm, _ = maximise(UbmStats(moments[None], 0), settings.variance_floor)
    # Growing too far and merging back undoes splits through the middle of a cluster. A large
    # mixture has no such clusters, and merging would cost it its narrowest components.
    largest = settings.num_components * (2 if settings.num_components <= SMALL_MIXTURE else 1)
    while gmm.num_components < largest:
        size = min(math.ceil(GROWTH * gmm.num_components), largest)
        gmm = refine(_split(gmm, size - gmm.num_components, rng))
    gmm = refine(gmm)
    while gmm.num_components > settings.num_components:
        gmm = _merge_closest(gmm)
    for multiple in _FINAL_STEPS:
        gmm = refine(gmm, multiple)
    log.info("started %d components on %d frames", gmm.num_components, len(sample))
    return gmm
