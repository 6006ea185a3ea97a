"""A task is one call of a stage, written down so that another process or machine can make it.

When it finishes it leaves a stamp: its arguments, its code, and the files that it read and wrote.
It is up to date, and is skipped, for as long as none of those changes.
"""

import inspect
import json
import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from lrtools.errors import LrtoolsError
from lrtools.formats.files import open_output
from lrtools.jobs.code import code_digest
from lrtools.runtime import ledger


class Call(msgspec.Struct, frozen=True):
    module: str
    function: str
    arguments: list[Any]  # As JSON values. The function's annotations give their types back.
    code: str  # The module whose code decides the result

    @classmethod
    def of(cls, function: Callable[..., object], *arguments: Any, code: str = "") -> "Call":
        plain = json.loads(json.dumps(msgspec.to_builtins(arguments, enc_hook=os.fspath)))
        return cls(function.__module__, function.__name__, plain, code or function.__module__)

    def __call__(self) -> None:
        function = getattr(import_module(self.module), self.function)
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        arguments = [
            msgspec.convert(value, parameter.annotation, dec_hook=lambda _, text: Path(text))
            for value, parameter in zip(self.arguments, parameters, strict=False)
        ]
        function(*arguments)


class Task(msgspec.Struct, frozen=True):
    call: Call
    stamp: str

    def _identity(self) -> list[Any]:
        return [os.getcwd(), msgspec.to_builtins(self.call), code_digest(self.call.code)]

    def is_up_to_date(self) -> bool:
        try:
            stored = json.loads(Path(self.stamp).read_bytes())
            identity, files = stored["task"], stored["files"]
        except (OSError, ValueError, KeyError):
            return False
        return identity == self._identity() and all(
            ledger.signature(path) == (tuple(was) if was else None) for path, was in files.items()
        )

    def forget(self) -> None:
        """Remove the stamp. A recipe's `--stage` allows its earlier stages no work."""
        if stage := os.environ.get("LRTOOLS_SKIPPED_STAGE"):
            raise LrtoolsError(
                f"stage {stage} is unfinished or out of date in {Path(self.stamp).parent.parent}; "
                f"run from --stage {stage}, or give --unchecked to use what is there"
            )
        Path(self.stamp).unlink(missing_ok=True)

    def run(self) -> None:
        self.forget()
        identity = self._identity()  # Taken first, in case the code is edited during the work
        with ledger.kept() as used:
            self.call()
        with open_output(self.stamp) as stream:
            stamp = {"task": identity, "files": used.inputs | used.outputs}
            stream.write(json.dumps(stamp).encode())

    def ensure(self) -> None:
        if not self.is_up_to_date():
            self.run()


def stamp_beside(log: Path) -> str:
    return str(log.with_name(f".{log.name}.done"))
