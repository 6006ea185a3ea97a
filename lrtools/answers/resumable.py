"""An output file that grows entry by entry, and that a later run can continue.

A hidden journal beside the file holds the run's settings, and the size and checksum of each entry.
The entries that it confirms are not computed again. Whatever follows them in the file is compared
with the new entries and is never replaced, so a file that is not ours comes to no harm.
"""

import fcntl
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lrtools.errors import LrtoolsError, name_some
from lrtools.runtime import ledger

_MARK = b"lrtools identify, journal 1\n"


class _Entry(NamedTuple):
    """A line of the journal."""

    size: int
    checksum: int
    stamp: str | None  # Of the audio when it was read; None if that cannot be checked
    errors: list[str]


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _parsed_lines(journal: BinaryIO) -> Iterator[Any]:
    """Up to the first line that a kill left unfinished."""
    with suppress(ValueError):
        while (line := journal.readline()).endswith(b"\n"):
            yield json.loads(line)


class ResumableFile:
    """Call `resume`, then `append` for each entry that is not done, then `finish`."""

    def __init__(self, path: str, file: BinaryIO, settings: dict[str, Any]) -> None:
        self._path, self._file, self._settings = path, file, json.loads(_line(settings))
        target = Path(os.path.realpath(path))
        self._journal_path = target.with_name(f".{target.name}.journal")
        self._journal: BinaryIO | None = None
        self._journal_size = 0  # Of the part that still holds
        self._unwritten = bytearray(_MARK + _line(settings))  # For the journal
        self._is_ours = False  # Whether the journal has confirmed a part of the file
        self._num_lines = 0

    def resume(self, stamps: Iterable[str | None]) -> list[list[str]]:
        """The errors of each entry that is done. `stamps` tell whether the audio has changed."""
        self._file.seek(0)
        if not os.path.lexists(self._journal_path):
            return []
        with open(self._journal_path, "rb") as journal:
            if not _MARK.startswith(journal.read(len(_MARK))):
                raise LrtoolsError(f"{self._journal_path} is in the way; name another output")
            lines = _parsed_lines(journal)
            earlier = next(lines, None)
            if earlier is None or not os.fstat(self._file.fileno()).st_size:
                return []
            self._refuse_other_settings(earlier)
            self._journal_size, self._unwritten = journal.tell(), bytearray()
            done = []
            for fields, stamp in zip(lines, stamps, strict=False):
                entry = _Entry(*fields)
                is_current = stamp is not None and (stamp == entry.stamp or bool(entry.errors))
                if not (is_current and self._skip(entry)):
                    break
                self._journal_size = journal.tell()
                done.append(entry.errors)
            return done

    def append(self, data: bytes, stamp: str | None, errors: list[str]) -> None:
        there = self._file.read(len(data))
        if not data.startswith(there):
            there = self._drop_unfinished_line(there, data)
        self._num_lines += data.count(b"\n")
        self._unwritten += _line(_Entry(len(data), zlib.crc32(data), stamp, errors))
        if self._has_more():
            return  # The file may yet prove to be another's, which must not get a journal.
        self._write_journal()  # First, so that no answer is ever there without its settings.
        self._file.write(data[len(there) :])
        self._file.flush()

    def finish(self) -> None:
        if self._has_more():
            self._drop_unfinished_line(self._file.read(1), b"")
        ledger.note_output(self._path)

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def _has_more(self) -> bool:
        return self._file.tell() < os.fstat(self._file.fileno()).st_size

    def _refuse_other_settings(self, earlier: dict[str, Any]) -> None:
        if changed := [name for name, now in self._settings.items() if earlier.get(name) != now]:
            raise LrtoolsError(
                f"{self._path} was begun with another {name_some(changed)}, so it is not "
                "continued; repeat the first command, name another output, or delete the file"
            )

    def _skip(self, entry: _Entry) -> bool:
        """Pass over an entry, if the file holds the whole of it."""
        data = self._file.read(entry.size)
        if len(data) < entry.size or zlib.crc32(data) != entry.checksum:
            self._file.seek(-len(data), os.SEEK_CUR)
            return False
        self._is_ours |= bool(data)
        self._num_lines += data.count(b"\n")
        return True

    def _drop_unfinished_line(self, there: bytes, data: bytes) -> bytes:
        """`there` was just read, and differs from `data`. Returns the whole lines that agree."""
        whole_lines = there[: there.rfind(b"\n") + 1]
        agreed = whole_lines if data.startswith(whole_lines) else b""
        end = self._file.seek(len(agreed) - len(there), os.SEEK_CUR)
        number = self._num_lines + agreed.count(b"\n") + 1
        if number == 1:
            raise LrtoolsError(
                f"{self._path} does not hold the answers of this command, so it is left as it is; "
                "name another output, or delete the file first"
            )
        if not self._is_ours or self._file.readline().endswith(b"\n"):
            raise LrtoolsError(
                f"{self._path}, line {number}: from here on the answers are not this command's; "
                "the file or the audio has changed; remove those lines, or name another output"
            )
        self._file.truncate(end)
        self._file.seek(end)
        return agreed

    def _write_journal(self) -> None:
        if self._journal is None:
            self._journal = open(self._journal_path, "ab")  # noqa: SIM115 (see `close`)
            self._journal.truncate(self._journal_size)
        self._journal.write(self._unwritten)
        self._journal.flush()
        self._unwritten.clear()


@contextmanager
def open_resumable(path: str, settings: dict[str, Any]) -> Iterator[ResumableFile]:
    """`settings` is all that the file's content depends on, under names for messages."""
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
            try:
                # Unlike flock, this lock is not inherited by workers, which may outlive a kill.
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError) as error:
                raise LrtoolsError(
                    f"another run is writing {path}; wait for it, or name another output"
                ) from error
            except OSError:
                pass  # Some file systems have no locks.
            with closing(ResumableFile(path, file, settings)) as resumable:
                yield resumable
    except OSError as error:
        raise LrtoolsError(
            f"cannot write {path}: {error.strerror}; check the folder, permissions and free space, "
            "and repeat the command to continue"
        ) from error
