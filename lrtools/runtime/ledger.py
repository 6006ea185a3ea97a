"""Which files this process read and wrote, so that a later run can tell what is out of date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

Signature = tuple[int, int] | None  # size and modification time; None for an absent file


@dataclass
class Ledger:
    inputs: dict[str, Signature] = field(default_factory=dict)
    outputs: dict[str, Signature] = field(default_factory=dict)


_open_ledgers: list[Ledger] = []


@contextmanager
def kept() -> Iterator[Ledger]:
    """Keep a ledger within the block. Outside any, notes cost nothing."""
    _open_ledgers.append(Ledger())
    try:
        yield _open_ledgers[-1]
    finally:
        _open_ledgers.pop()


def signature(path: str | os.PathLike[str]) -> Signature:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def note_input(path: str | os.PathLike[str]) -> None:
    """Call before reading a file or listing a folder, and for an optional file that is absent."""
    for ledger in _open_ledgers:
        ledger.inputs.setdefault(os.path.abspath(path), signature(path))


def note_uncheckable() -> None:
    """For a stream, say, which cannot be checked later: it gets a signature that never holds."""
    for ledger in _open_ledgers:
        ledger.inputs["-"] = (-1, -1)


def note_output(path: str | os.PathLike[str]) -> None:
    """Call once a file is complete."""
    for ledger in _open_ledgers:
        ledger.outputs[os.path.abspath(path)] = signature(path)


def merge(other: Ledger) -> None:
    """Take over the notes of a worker process."""
    for ledger in _open_ledgers:
        ledger.inputs.update(other.inputs)
        ledger.outputs.update(other.outputs)
