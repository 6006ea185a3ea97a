"""Which files a task read and wrote.

A later run learns from this what is out of date. It is also how a command notices that one of its
inputs is the file that it is about to replace.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from lrtools.errors import LrtoolsError

AnyPath = str | os.PathLike[str]
Signature = tuple[int, int] | None  # Size and modification time; None for an absent file


@dataclass
class Ledger:
    inputs: dict[str, Signature] = field(default_factory=dict)
    outputs: dict[str, Signature] = field(default_factory=dict)


_open_ledgers: ContextVar[tuple[Ledger, ...]] = ContextVar("ledgers", default=())
_to_be_replaced: ContextVar[tuple[tuple[AnyPath, os.stat_result], ...]] = ContextVar(
    "outputs", default=()
)


@contextmanager
def kept() -> Iterator[Ledger]:
    """Keep a ledger within the block. Outside any such block, notes cost nothing."""
    ledger = Ledger()
    token = _open_ledgers.set((*_open_ledgers.get(), ledger))
    try:
        yield ledger
    finally:
        _open_ledgers.reset(token)


def is_kept() -> bool:
    return bool(_open_ledgers.get())


@contextmanager
def replacing(outputs: Iterable[AnyPath]) -> Iterator[None]:
    """Within the block, reading one of these files is an error, by whatever path or link."""
    existing = [(path, os.stat(path)) for path in outputs if os.path.isfile(path)]
    token = _to_be_replaced.set(
        tuple((path, status) for path, status in existing if status.st_size)
    )
    try:
        yield
    finally:
        _to_be_replaced.reset(token)


def refuse_if_replaced(source: AnyPath | int) -> None:
    """`source` is an input's path or file descriptor."""
    if not _to_be_replaced.get() or not os.path.exists(source):
        return
    status = os.stat(source)
    for output, output_status in _to_be_replaced.get():
        if os.path.samestat(status, output_status):
            raise LrtoolsError(
                f"{output} is an input, and the output would replace it; name another output"
            )


def signature(path: AnyPath) -> Signature:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def note_input(path: AnyPath) -> None:
    """Call before reading a file or listing a folder, and for an optional file that is absent."""
    refuse_if_replaced(path)
    for ledger in _open_ledgers.get():
        ledger.inputs.setdefault(os.path.abspath(path), signature(path))


def note_uncheckable() -> None:
    """Call for an input that cannot be checked later, such as a pipe. The task is always redone."""
    for ledger in _open_ledgers.get():
        ledger.inputs["-"] = (-1, -1)


def note_output(path: AnyPath) -> None:
    """Call once a file is complete."""
    for ledger in _open_ledgers.get():
        ledger.outputs[os.path.abspath(path)] = signature(path)


def merge(other: Ledger) -> None:
    """Take over the notes of a worker process."""
    for ledger in _open_ledgers.get():
        ledger.inputs.update(other.inputs)
        ledger.outputs.update(other.outputs)
