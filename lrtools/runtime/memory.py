"""How much memory this process may use, and how it reuses it."""

import atexit
import gc
import os
import resource

from lrtools.errors import LrtoolsError
from lrtools.runtime import cgroups

_LARGEST_REUSED_BLOCK = 30 << 20  # glibc's own limit is 32 MiB.


def usable_memory() -> int:
    """The least of the machine's memory and the limits of a container, ulimit and Slurm."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += cgroups.memory_limits()
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    per_core = int(os.environ.get("SLURM_MEM_PER_CPU", 0))  # Kaldi's slurm.pl asks in this way.
    for_cores = per_core * int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", for_cores)):
        limits.append(megabytes << 20)
    return min(limits)


def fits_in_memory(count: float) -> bool:
    return count < 0.95 * usable_memory()


def require_memory(count: float, what: str) -> None:
    if not fits_in_memory(count):
        raise LrtoolsError(
            f"{what} need {describe_bytes(count)}, but this job may use "
            f"{describe_bytes(usable_memory())}; give it more memory, or train on fewer "
            "utterances or shorter vectors (fewer components, or i-vectors)"
        )


def describe_bytes(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def keep_freed_memory() -> None:
    """Make glibc reuse freed arrays, by allocating and freeing one large block.

    glibc returns large blocks to the system, but raises its idea of "large" to the size of any that
    it sees freed. Without that, each utterance's arrays come as fresh pages, which costs a quarter
    of the time. Unlike `mallopt`, this overrides no setting of the program that hosts us.
    """
    block = bytes(_LARGEST_REUSED_BLOCK)
    del block


def collect_garbage_rarely() -> None:
    """Imports and long lists make many objects and few cycles; scanning them is a waste."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
