"""The UBM's start: grown from one Gaussian by splitting, on a bounded sample of the frames."""

import itertools
import logging
import zlib
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from lrtools.gmm.em import UbmStats, expect, maximise
from lrtools.gmm.model import Gmm
from lrtools.gmm.posteriors import Aligner, in_chunks
from lrtools.runtime.threads import ordered_map
from lrtools.settings import UbmSettings

log = logging.getLogger(__name__)

GROWTH = 1.5
ITERATIONS_A_SIZE = 3
FRAMES_A_COMPONENT = 100  # Few components need few frames, so the early sizes cost nearly nothing.
MIN_FRAMES = 5000
MOST_SPARES = 16
_POWER_ITERATIONS = 4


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


def _split(gmm: Gmm, frames: np.ndarray, count: int, rng: np.random.Generator) -> Gmm:
    """Halve the `count` components whose frames spread most, along that spread."""
    aligner = Aligner(gmm, beam=0)

    def best_components(chunk: np.ndarray) -> np.ndarray:
        posteriors = aligner.align(chunk).posteriors
        return posteriors.indices[posteriors.indptr[:-1]]

    owner = np.concatenate(list(ordered_map(best_components, in_chunks(frames))))
    unit = np.sqrt(gmm.weights @ gmm.variances)
    residuals = ((frames - gmm.means[owner]) / unit).astype(np.float32)
    bounds, shape = np.arange(len(frames) + 1), (gmm.num_components, len(frames))
    axes = rng.standard_normal(gmm.means.shape, np.float32)
    for _ in range(_POWER_ITERATIONS):
        reach = np.einsum("td,td->t", residuals, axes[owner])
        axes = sparse.csc_array((reach, owner, bounds), shape=shape) @ residuals
        scatter = np.linalg.norm(axes, axis=1)
        axes /= np.maximum(scatter, 1e-20)[:, None]

    chosen = np.argsort(-scatter, kind="stable")[:count]
    deviation = np.sqrt(scatter / np.maximum(np.bincount(owner, minlength=len(scatter)), 1))
    offsets = 0.8 * deviation[chosen, None] * axes[chosen] * unit  # The mean of a half Gaussian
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
    return Gmm(*(np.delete(array, gone, axis=0) for array in (weights, means, variances)))


def grow_gmm(sample: np.ndarray, settings: UbmSettings) -> Gmm:
    """A GMM of the full size, from frames in random order."""
    rng = np.random.default_rng(settings.seed)

    def refine(gmm: Gmm, frames: np.ndarray) -> Gmm:
        return maximise(expect(gmm, in_chunks(frames)), settings.variance_floor)[0]

    first = sample[:MIN_FRAMES].astype(np.float64)
    moments = np.hstack([len(first), first.sum(axis=0), (first**2).sum(axis=0)])
    gmm, _ = maximise(UbmStats(moments[None], 0), settings.variance_floor)
    used = MIN_FRAMES
    # Growing a little too far and merging back undoes early splits through the middle of a cluster.
    largest = settings.num_components + min(settings.num_components, MOST_SPARES)
    while gmm.num_components < largest:
        size = min(int(np.ceil(GROWTH * gmm.num_components)), largest)
        used = max(MIN_FRAMES, FRAMES_A_COMPONENT * size)
        gmm = _split(gmm, sample[:used], size - gmm.num_components, rng)
        for _ in range(ITERATIONS_A_SIZE):
            gmm = refine(gmm, sample[:used])
    while gmm.num_components > settings.num_components:
        gmm = _merge_closest(gmm)
    for doubling in itertools.count(1):
        gmm = refine(gmm, sample[: used << doubling])
        if used << doubling >= len(sample):
            break
    log.info("started %d components on %d frames", gmm.num_components, len(sample))
    return gmm
