"""The one reader and the one writer of files. An output appears whole or not at all."""

import fcntl
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from lrtools.errors import LrtoolsError
from lrtools.formats.file_kinds import refuse_other_kind
from lrtools.runtime import ledger

AnyPath = str | os.PathLike[str]
STANDARD_STREAM = "-"


def open_input(path: AnyPath) -> BinaryIO:
    """Open a file for reading; `-` is standard input."""
    if not is_stream(path):
        ledger.note_input(path)
    elif path != os.devnull:
        ledger.note_uncheckable()
        ledger.refuse_if_replaced(sys.stdin.fileno() if path == STANDARD_STREAM else path)
    if path == STANDARD_STREAM:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    try:
        return open(path, "rb")
    except OSError as error:
        raise LrtoolsError(f"cannot read {path}: {error.strerror}; check the path") from error


def input_exists(path: AnyPath) -> bool:
    """Look for an optional file; a result depends on its absence too."""
    ledger.note_input(path)
    return os.path.isfile(path)


def is_stream(path: AnyPath) -> bool:
    """Standard input or output, a named pipe or a device: neither renamed nor read twice."""
    if path == STANDARD_STREAM or os.fspath(path).startswith(("/dev/std", "/dev/fd/")):
        return True
    try:
        return stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    except OSError:
        return False


def require_utf8(path: AnyPath) -> None:
    """For a path that will be written in a list."""
    try:
        os.fspath(path).encode()
    except UnicodeEncodeError:
        raise LrtoolsError(f"the name {os.fspath(path)!a} is not UTF-8; rename it") from None


def refuse_to_overwrite(inputs: Iterable[AnyPath], outputs: Iterable[AnyPath]) -> None:
    read = set(map(os.path.realpath, inputs))
    if clash := next((path for path in outputs if os.path.realpath(path) in read), None):
        raise LrtoolsError(f"{clash} is an input, and would be overwritten; name another output")


@contextmanager
def claim_outputs(
    outputs: Iterable[tuple[AnyPath, str | None]], inputs: Iterable[AnyPath] = ()
) -> Iterator[None]:
    """Refuse, before the work, outputs that would replace an input or a file of another kind.

    Each output comes with its kind, or with None if the caller checks that itself. Inputs that are
    not listed here are refused when they are opened within the block.
    """
    files = [(path, kind) for path, kind in outputs if not is_stream(path)]
    places = [os.path.realpath(path) for path, _ in files]
    for (path, _), place in zip(files, places, strict=True):
        if places.count(place) > 1:
            raise LrtoolsError(f"{path} is named for two outputs; give each its own name")
    with ledger.replacing(places):
        for path in inputs:
            ledger.refuse_if_replaced(path)
        for path, kind in files:
            if kind:
                refuse_other_kind(path, kind)
        yield


@cache
def _partial_files(folder: Path) -> list[Path]:
    """The unfinished outputs in a folder. It is listed only once, since it may be huge."""
    return list(folder.glob(".*.????????.partial"))


def _remove_abandoned(target: Path) -> None:
    """Remove what killed writers of `target` left. A living writer holds a lock on its file."""
    for partial in _partial_files(target.parent):
        if partial.name.rsplit(".", 2)[0] == f".{target.name}":
            with suppress(OSError), open(partial, "r+b") as stream:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                partial.unlink()


def _open_partial(target: Path) -> BinaryIO:
    while True:
        partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")
        stream = open(partial, "xb")  # noqa: SIM115
        with suppress(OSError):  # Some file systems have no locks.
            fcntl.flock(stream, fcntl.LOCK_EX)
        if partial.exists():  # Another writer may have removed it before it was locked.
            return stream
        stream.close()


@contextmanager
def open_output(path: AnyPath, kind: str | None = None) -> Iterator[BinaryIO]:
    """Write to a hidden file that takes the name `path` only if the block ends without error.

    With a `kind`, an existing file of another kind is refused.
    """
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if is_stream(path):
        with open(path, "ab") as stream:
            yield stream
        return
    if kind:
        refuse_other_kind(path, kind)
    target, partial = Path(os.path.realpath(path)), None
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target)
        with _open_partial(target) as stream:
            partial = Path(stream.name)
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
            stream.flush()
            # The copy of the descriptor keeps the lock while closing reports any failed write.
            with open(os.dup(stream.fileno()), "wb"):
                stream.close()
                partial.replace(target)
    except OSError as error:
        raise LrtoolsError(
            f"cannot write {path}: {error.strerror}; check the folder, permissions and free space"
        ) from error
    finally:
        if partial:
            partial.unlink(missing_ok=True)
    ledger.note_output(path)
