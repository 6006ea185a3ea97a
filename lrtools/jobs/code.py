"""Which code a task runs, so that a change of other code does not make its results out of date."""

import hashlib
import re
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from lrtools.runtime import ledger

_ROOT = Path(__file__).parent.parent.parent
_IMPORT = re.compile(r"(?m)^ *(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))")


def _source(module: str) -> Path | None:
    stem = _ROOT.joinpath(*module.split("."))
    candidates = stem.with_name(f"{stem.name}.py"), stem / "__init__.py"
    return next((path for path in candidates if path.is_file()), None)


@cache
def _imports(source: Path) -> set[str]:
    """The modules that a file imports, at its top or inside its functions."""
    modules = set()
    for plain, package, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        modules.add(plain or package)
        modules.update(f"{package}.{name}" for name in re.findall(r"\w+", names))
    return modules - {"lrtools"}  # Only its version is taken from there.


def dependencies(module: str, unused: tuple[str, ...] = ()) -> tuple[set[Path], set[str]]:
    """Our source files that a module reaches through its imports, and the libraries.

    The search does not enter the `unused` modules, which the caller knows that it will not run.
    """
    sources, libraries, waiting = set(), set(), [module]
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if name.startswith(unused):
            continue
        if package != "lrtools":
            libraries.add(package)
        elif (source := _source(name)) and source not in sources:
            sources.add(source)
            waiting += _imports(source)
    return sources, libraries - sys.stdlib_module_names


@cache
def code_digest(module: str, unused: tuple[str, ...] = ()) -> str:
    """It changes with those sources, with the weights beside them, and with a library's upgrade."""
    sources, libraries = dependencies(module, unused)
    weights = {path for folder in {one.parent for one in sources} for path in folder.glob("*.npz")}
    digest = hashlib.sha256()
    for path in sorted(sources | weights):
        digest.update(path.read_bytes())
    for library in sorted(libraries):
        if (spec := find_spec(library)) and spec.origin:
            digest.update(repr(ledger.signature(spec.origin)).encode())
    return digest.hexdigest()[:16]
