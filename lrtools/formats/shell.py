"""Shell commands that the user wrote in a table specifier or a `wav.scp`."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, cast

from lrtools.errors import LrtoolsError
from lrtools.runtime import ledger


@contextmanager
def open_command(command: str, writing: bool = False) -> Iterator[BinaryIO]:
    """The command's output, or its input if `writing`. A failure anywhere in it is an error."""
    for word in command.split():
        if os.path.isfile(path := word.strip("'\"").rpartition(":")[2]):
            ledger.note_input(path)
    process = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", command],
        stdin=subprocess.PIPE if writing else None,
        stdout=None if writing else subprocess.PIPE,
    )
    pipe = cast(BinaryIO, process.stdin or process.stdout)
    stopped_reading = False
    try:
        yield pipe
        pipe.close()
    except BrokenPipeError:
        stopped_reading = True
    finally:
        with suppress(BrokenPipeError):
            pipe.close()
        status = process.wait()
    if status or stopped_reading:
        raise LrtoolsError(
            f"the command '{command.strip()}' failed (status {status}); run it alone to see why"
        )
