"""The one reader and the one writer of files. An output appears whole or not at all."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lrtools.errors import LrtoolsError
from lrtools.runtime import ledger

AnyPath = str | os.PathLike[str]
STANDARD_STREAM = "-"


def open_input(path: AnyPath) -> BinaryIO:
    """Open a file for reading; `-` is standard input."""
    if path == STANDARD_STREAM:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    ledger.note_input(path)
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
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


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
        for left_by_a_kill in target.parent.glob(f".{glob.escape(target.name)}.????????.partial"):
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
