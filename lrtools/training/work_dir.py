"""The folder that training works in. Everything in it opens with the small commands."""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lrtools.errors import LrtoolsError
from lrtools.formats.files import is_stream, require_utf8
from lrtools.formats.lists import write_lines
from lrtools.jobs.lock import lock

log = logging.getLogger(__name__)

_MARK = ".lrtools-train"  # Says that the folders below are ours, and holds the lock
_FOLDERS = ("shards", "subsystems", "labels", "calibration", "log")


@dataclass(frozen=True)
class WorkDir:
    root: Path

    def __getitem__(self, name: str) -> Path:
        assert name in _FOLDERS
        return self.root / name

    def room(self, shard_folders: Iterable[Path]) -> int:
        """Bytes that are free, or that hold an earlier run's tables of these shards."""
        written = [path for folder in shard_folders for path in folder.glob("*.ark")]
        return shutil.disk_usage(self.root).free + sum(path.stat().st_size for path in written)


def update_list(path: Path, values: Mapping[str, object]) -> str:
    """Write a list only if it has changed, so that what was made from it stays up to date."""
    lines = [f"{key} {value}" for key, value in values.items()]
    if not path.exists() or path.read_text(encoding="utf-8").splitlines() != lines:
        write_lines(path, lines)
    return str(path)


def _beside(model: str) -> Path:
    if is_stream(model):
        return Path(f".lrtools-{os.getpid()}.work")
    return Path(model).with_name(f".{Path(model).name}.work")


@contextmanager
def open_work_dir(chosen: str | None, model: str) -> Iterator[WorkDir]:
    """A folder that the user chose stays. Ours is removed, unless it holds work to resume."""
    work = WorkDir(Path(chosen or _beside(model)).absolute())
    require_utf8(work.root)
    if not (work.root / _MARK).exists():
        for name in _FOLDERS:
            if work[name].exists():
                raise LrtoolsError(
                    f"{work[name]} was not made by train, which would write there; "
                    "give another --work-dir"
                )
    work.root.mkdir(parents=True, exist_ok=True)
    with open(work.root / _MARK, "a") as mark:
        lock(mark.fileno(), str(work.root))
        try:
            yield work
        except BaseException:
            has_tables = any(work["shards"].glob("*/*.ark"))
            if has_tables and (chosen or not is_stream(model)):
                log.info("the work so far is in %s; the same command resumes it", work.root)
            elif not chosen and not any(work["log"].glob("*.log")):
                shutil.rmtree(work.root, ignore_errors=True)
            raise
        if not chosen:
            shutil.rmtree(work.root, ignore_errors=True)
