"""Stamps: what a finished task read, ran and wrote. It is up to date while none of that changes."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lrtools.errors import LrtoolsError
from lrtools.formats.files import open_output
from lrtools.runtime import ledger

_IMPORTED_AT = time.time_ns()


def _code_files() -> Iterator[str]:
    """Our modules that are loaded, and one file of each library, which an upgrade replaces."""
    for name, module in list(sys.modules.items()):
        ours = name.partition(".")[0] == "lrtools"
        library = "." not in name and name not in sys.stdlib_module_names and name[0] != "_"
        if (ours or library) and (path := getattr(module, "__file__", None)):
            yield path


def is_up_to_date(stamp: Path, task: Any) -> bool:
    """`task` is whatever else decides the result, as JSON values: a command line, or settings."""
    try:
        stored = json.loads(stamp.read_bytes())
        files = stored["files"].items()
    except (OSError, ValueError, KeyError):
        return False
    unchanged = (ledger.signature(path) == (was and tuple(was)) for path, was in files)
    return stored["task"] == json.loads(json.dumps([os.getcwd(), task])) and all(unchanged)


def forget(stamp: Path) -> None:
    """Call before doing a task again. A recipe's `--stage` allows its earlier stages no work."""
    if stage := os.environ.get("LRTOOLS_SKIPPED_STAGE"):
        raise LrtoolsError(
            f"stage {stage} is unfinished or out of date in {stamp.parent.parent}; "
            f"run from --stage {stage}, or give --unchecked to use what is there"
        )
    stamp.unlink(missing_ok=True)


def run_and_stamp(stamp: Path, task: Any, work: Callable[[], object]) -> None:
    forget(stamp)
    with ledger.kept() as used:
        work()
    code: dict[str, ledger.Signature] = {}
    for path in _code_files():
        signature = ledger.signature(path)
        # If it was edited while this ran, the result may be that of the old code: never up to date.
        was_edited = signature and _IMPORTED_AT < signature[1] < time.time_ns()
        code[path] = None if was_edited else signature
    with open_output(stamp) as stream:
        files = code | used.inputs | used.outputs
        stream.write(json.dumps({"task": [os.getcwd(), task], "files": files}).encode())


def run_unless_done(stamp: Path, task: Any, work: Callable[[], object]) -> bool:
    """Returns whether there was anything to do."""
    if is_up_to_date(stamp, task):
        return False
    run_and_stamp(stamp, task, work)
    return True
