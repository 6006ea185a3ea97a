"""Shell commands that the user wrote in a table specifier or a `wav.scp`."""

import glob
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, cast

from lrtools.errors import LrtoolsError
from lrtools.runtime import ledger

_open_pipes: set[BinaryIO] = set()


def _let_go_of_pipes() -> None:
    """In a forked worker. While it held a pipe, the command at its other end could not finish."""
    for pipe in _open_pipes:
        if not pipe.closed:
            with open(os.devnull, "r+b") as nothing:
                os.dup2(nothing.fileno(), pipe.fileno())


os.register_at_fork(after_in_child=_let_go_of_pipes)


def named_files(command: str) -> list[str]:
    """The files that a command's words name, with any `ark:` before them and wildcards in them."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    with suppress(ValueError):  # Bash reports an unclosed quote.
        words.extend(re.sub(r"^[a-z,]+:", "", word) for word in lexer)
    paths = [path for word in words for path in sorted(glob.glob(word)) or [word]]
    return list(filter(os.path.isfile, paths))


@contextmanager
def open_command(command: str, writing: bool = False) -> Iterator[BinaryIO]:
    """The command's output, or its input if `writing`. A failure anywhere in it is an error."""
    for path in named_files(command):
        ledger.note_input(path)
    process = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", command],
        stdin=subprocess.PIPE if writing else None,
        stdout=None if writing else subprocess.PIPE,
    )
    pipe = cast(BinaryIO, process.stdin or process.stdout)
    _open_pipes.add(pipe)
    stopped_reading = False
    try:
        yield pipe
        pipe.close()
    except BrokenPipeError:
        stopped_reading = True
    finally:
        _open_pipes.discard(pipe)
        with suppress(BrokenPipeError):
            pipe.close()
        status = process.wait()
    if status or stopped_reading:
        raise LrtoolsError(
            f"the command '{command.strip()}' failed (status {status}); run it alone to see why"
        )
