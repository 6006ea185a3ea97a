"""The one reader and the one writer of files. An output appears whole or not at all."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

from lrtools.errors import LrtoolsError
from lrtools.runtime import ledger

AnyPath = str | os.PathLike[str]
STANDARD_STREAM = "-"


def open_input(path: AnyPath) -> BinaryIO:
    """Open a file for reading; `-` is standard input."""
    if not is_stream(path):
        ledger.note_input(path)
    elif path != os.devnull:
        ledger.note_uncheckable()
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


def refuse_to_overwrite(inputs: Iterable[AnyPath], outputs: Iterable[AnyPath]) -> None:
    read = set(map(os.path.realpath, inputs))
    if clash := next((path for path in outputs if os.path.realpath(path) in read), None):
        raise LrtoolsError(f"{clash} is an input, and would be overwritten; name another output")


@cache
def _partial_files(folder: Path) -> list[Path]:
    """What killed writers had left when this process first wrote there; a folder may be huge."""
    return list(folder.glob(".*.????????.partial"))


@contextmanager
def open_output(path: AnyPath) -> Iterator[BinaryIO]:
    """Write to a hidden file that takes the name `path` only if the block ends without error."""
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if is_stream(path):
        with open(path, "ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for left_by_a_kill in _partial_files(target.parent):
            if left_by_a_kill.name.rsplit(".", 2)[0] == f".{target.name}":
                left_by_a_kill.unlink(missing_ok=True)
        with open(partial, "xb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
        partial.replace(target)
    except OSError as error:
        raise LrtoolsError(
            f"cannot write {path}: {error.strerror}; check the folder, its rights and free space"
        ) from error
    finally:
        if partial.exists():
            partial.unlink()
    ledger.note_output(path)
