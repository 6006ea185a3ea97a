"""Random access to vectors on disk, for training on more of them than memory holds."""

import os
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from tempfile import TemporaryFile, gettempdir
from typing import BinaryIO

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.table import Place
from lrtools.runtime.threads import in_batches, ordered_map

_SPOOL = -1  # The file number of the vectors that had to be copied
_BYTES_PER_TASK = 4 << 20


def _version(file: str | int) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_size, status.st_mtime_ns


class VectorStore:
    """Reads each vector from its own archive where it can, and otherwise from a temporary copy.

    It reads with plain system calls, since mapped pages would count as the job's memory.
    """

    def __init__(self, spool: BinaryIO) -> None:
        self._spool = spool
        self._files: list[tuple[str, tuple[int, int]]] = []  # Paths, and their sizes and times
        self._numbers_by_path: dict[str, int] = {}
        self._file_numbers, self._offsets = array("i"), array("q")
        self._dimension = 0

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._offsets), self._dimension

    def append(self, vector: np.ndarray, place: Place | None) -> None:
        self._dimension = len(vector)
        if place is None:
            number, offset = _SPOOL, self._copy(vector)
        else:
            path, offset = place
            number = self._numbers_by_path.setdefault(path, len(self._files))
            if number == len(self._files):
                self._files.append((path, _version(path)))
        self._file_numbers.append(number)
        self._offsets.append(offset)

    def _copy(self, vector: np.ndarray) -> int:
        offset, rest = self._spool.tell(), np.ascontiguousarray(vector, "<f4").view(np.uint8)
        try:
            while len(rest):
                rest = rest[self._spool.write(rest.data) :]
        except OSError as error:
            raise LrtoolsError(
                f"cannot copy the vectors to {gettempdir()}: {error.strerror}; set TMPDIR to a "
                "folder with more room"
            ) from error
        return offset

    @contextmanager
    def _descriptor(self, number: int) -> Iterator[int]:
        """A file is open only briefly, because there may be more archives than descriptors."""
        if number == _SPOOL:
            yield self._spool.fileno()
            return
        path, version = self._files[number]
        with open(path, "rb", buffering=0) as stream:
            yield stream.fileno()
            if _version(stream.fileno()) != version:
                raise LrtoolsError(f"{path} changed during training; run the command again")

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        block = np.empty((len(rows), self._dimension), "<f4")

        def read(requests: list[tuple[int, int, int]]) -> None:
            for number, in_file in groupby(requests, key=lambda request: request[0]):
                with self._descriptor(number) as descriptor:
                    for _, offset, position in in_file:
                        os.preadv(descriptor, [block[position]], offset)

        requests = sorted(
            (self._file_numbers[row], self._offsets[row], position)
            for position, row in enumerate(rows.tolist())
        )
        rows_per_task = 1 + _BYTES_PER_TASK // (4 * self._dimension)
        list(ordered_map(read, in_batches(requests, rows_per_task)))
        return block


@contextmanager
def store_vectors(located: Iterable[tuple[np.ndarray, Place | None]]) -> Iterator[VectorStore]:
    """A store of these vectors, each given with its place in an archive if it has one."""
    with TemporaryFile(prefix="lrtools-", buffering=0) as spool:
        store = VectorStore(spool)
        for vector, place in located:
            store.append(vector, place)
        yield store
