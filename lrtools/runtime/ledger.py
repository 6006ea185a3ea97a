"""Which files this process read and wrote, so that a later run can tell what is out of date."""

import os
from dataclasses import dataclass, field

Signature = tuple[int, int] | None  # size and modification time; None for an absent file


@dataclass
class Ledger:
    inputs: dict[str, Signature] = field(default_factory=dict)
    outputs: dict[str, Signature] = field(default_factory=dict)


_ledger: Ledger | None = None


def start() -> Ledger:
    """Begin to keep a ledger. Until then, notes cost nothing."""
    global _ledger
    _ledger = Ledger()
    return _ledger


def signature(path: str | os.PathLike[str]) -> Signature:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def note_input(path: str | os.PathLike[str]) -> None:
    """Call before reading a file or listing a folder, and for an optional file that is absent."""
    if _ledger is not None:
        _ledger.inputs.setdefault(os.path.abspath(path), signature(path))


def note_output(path: str | os.PathLike[str]) -> None:
    """Call once a file is complete."""
    if _ledger is not None:
        _ledger.outputs[os.path.abspath(path)] = signature(path)
