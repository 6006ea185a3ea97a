"""Reading Kaldi tables and `.npz` files, as streams of (key, array)."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import groupby
from tempfile import NamedTemporaryFile
from typing import BinaryIO

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats import ark
from lrtools.formats.files import open_input
from lrtools.formats.lists import decode_text, parse_list
from lrtools.formats.npz import is_npz, read_npz
from lrtools.formats.record import Lineage, read_lineage, require_same_lineage
from lrtools.formats.specifier import (
    is_command,
    is_file,
    open_source,
    parse_location,
    parse_specifier,
)
from lrtools.runtime.shards import balance

Entry = tuple[str, np.ndarray]
Place = tuple[str, int]

_PLAIN_STARTS = ark.BINARY_MARK + b"FV", ark.BINARY_MARK + b"FM"
_ROWS_PAST_END = 3  # As in Kaldi, for ranges worked out from times


class Table:
    """A table to read. Keys are unique and values finite. Only a shard may be empty."""

    def __init__(self, specifier: str) -> None:
        parsed = parse_specifier(specifier)
        if parsed.ark and parsed.scp:
            raise LrtoolsError(f"{specifier} is for writing; to read, give scp:{parsed.scp}")
        self.name = specifier
        self._source = parsed.ark or parsed.scp or ""
        # The file and offset of the latest entry's values, if they lie there as plain float32
        self.latest_place: Place | None = None
        self.index: dict[str, str] | None = None
        if parsed.scp:
            with open_source(parsed.scp) as stream:
                self.index = parse_list(decode_text(stream.read(), parsed.scp), parsed.scp)
        self._may_be_empty = bool(parsed.shard and self.index)
        if parsed.shard and self.index:
            self.index = _shard_of(self.index, *parsed.shard)

    @cached_property
    def archives(self) -> list[str]:
        """The files or commands that hold the values."""
        if self.index is None:
            return [self._source]
        return list({parse_location(location)[0]: None for location in self.index.values()})

    @cached_property
    def lineage(self) -> Lineage:
        """What the archives were made from, which must be the same for all of them."""
        lineage: Lineage = {}
        first_recorded = ""
        for path in filter(is_file, self.archives):
            if other := read_lineage(path, refuse_cut=True):
                require_same_lineage(first_recorded, lineage, path, other)
                first_recorded, lineage = first_recorded or path, other | lineage
        return lineage

    @property
    def length(self) -> int | None:
        """The number of entries, where it is known without reading them."""
        return None if self.index is None else len(self.index)

    @contextmanager
    def rereadable(self) -> Iterator["Table"]:
        """This table, or a copy on disk if it is a stream that can be read only once."""
        if all(map(is_file, self.archives)):
            yield self
            return
        with NamedTemporaryFile(prefix="lrtools-") as spool:
            for key, array in self:
                spool.write(key.encode() + b" " + ark.BINARY_MARK + ark.encode_binary(array))
            spool.flush()
            copy = Table(f"ark:{spool.name}")
            copy.name, copy.lineage = self.name, self.lineage
            yield copy

    def __iter__(self) -> Iterator[Entry]:
        _ = self.lineage
        keys: set[str] = set()
        for key, array in self._read():
            if key in keys:
                raise LrtoolsError(f"{self.name} holds {key} twice; give each entry its own key")
            keys.add(key)
            if not np.isfinite(array).all():
                raise LrtoolsError(f"{self.name}: {key} holds NaN or infinity; make it again")
            yield key, array
        if not keys and not self._may_be_empty:
            raise LrtoolsError(f"{self.name} is empty; check the command that made it")

    def matrices(self) -> Iterator[Entry]:
        """Entries as float32 matrices of one width; an empty one is 0 x 0."""
        return self._of_one_shape(2, "a matrix")

    def vectors(self) -> Iterator[Entry]:
        """Entries as float32 vectors of one length."""
        return self._of_one_shape(1, "a vector")

    def _of_one_shape(self, dimensions: int, expected: str) -> Iterator[Entry]:
        first_key, width = "", 0
        for key, array in self:
            if not array.size and dimensions == 2:
                yield key, np.zeros((0, 0), np.float32)
                continue
            if dimensions == 1 and array.ndim == 2 and len(array) == 1:
                array = array[0]
            if array.ndim != dimensions or not array.size:
                raise LrtoolsError(
                    f"{self.name}: {key} has the shape {array.shape}, where {expected} is needed; "
                    "check that this is the right table"
                )
            if not width:
                first_key, width = key, array.shape[-1]
            elif array.shape[-1] != width:
                raise LrtoolsError(
                    f"{self.name}: {key} has {array.shape[-1]} columns but {first_key} has "
                    f"{width}; make the whole table with the same settings"
                )
            yield key, array.astype(np.float32, copy=False)

    def _damaged(self, place: str, error: Exception) -> LrtoolsError:
        return LrtoolsError(
            f"{self.name}, {place}: {error}; the table is cut or damaged, or the command that "
            "writes it failed, so make it again"
        )

    def _read(self) -> Iterator[Entry]:
        if self.index is not None:
            return self._read_indexed(self.index)
        return read_npz(self._source) if is_npz(self._source) else self._read_archive()

    def _read_from_file(self, stream: BinaryIO, path: str) -> np.ndarray:
        start = stream.tell()
        is_plain = stream.read(len(_PLAIN_STARTS[0])) in _PLAIN_STARTS
        stream.seek(start)
        array = ark.read_object(stream)
        self.latest_place = (path, stream.tell() - array.nbytes) if is_plain else None
        return array

    def _read_archive(self) -> Iterator[Entry]:
        place, is_seekable = "at the start", is_file(self._source)
        with open_source(self._source) as stream:
            try:
                # Kaldi writes four NULs too many after an empty compressed matrix.
                while key := ark.read_token(stream).lstrip(b"\0").decode(errors="replace"):
                    place = f"at {key[:80]!a}"
                    if is_seekable:
                        yield key, self._read_from_file(stream, self._source)
                    else:
                        yield key, ark.read_object(stream)
            except ark.ArkError as error:
                raise self._damaged(place, error) from error

    def _read_indexed(self, index: dict[str, str]) -> Iterator[Entry]:
        located = ((key, *parse_location(location)) for key, location in index.items())
        for source, entries in groupby(located, key=lambda entry: entry[1]):
            with ExitStack() as stack:
                stream = None if is_command(source) else stack.enter_context(open_input(source))
                for key, _, offset, ranges in entries:
                    try:
                        array = self._read_located(stream, source, offset)
                        if ranges:
                            array, self.latest_place = _select(array, ranges), None
                        yield key, array
                    except ark.ArkError as error:
                        raise self._damaged(f"at {key} in {source}", error) from error

    def _read_located(self, stream: BinaryIO | None, source: str, offset: int) -> np.ndarray:
        if stream is None:
            self.latest_place = None
            with open_source(source) as pipe:
                return ark.read_object(pipe)
        stream.seek(offset)
        return self._read_from_file(stream, source)


def _shard_of(index: dict[str, str], number: int, count: int) -> dict[str, str]:
    """One of `count` parts of about equal bytes, which for features is equal duration."""
    places = {key: parse_location(location)[:2] for key, location in index.items()}
    sizes = {}
    for path, group in groupby(sorted(set(places.values())), key=lambda place: place[0]):
        offsets = [offset for _, offset in group]
        ends = [*offsets[1:], os.path.getsize(path) if os.path.isfile(path) else 0]
        for offset, end in zip(offsets, ends, strict=True):
            sizes[path, offset] = max(end - offset, 1)
    shards = balance([sizes[place] for place in places.values()], count)
    return {
        key: index[key] for key, shard in zip(index, shards, strict=True) if shard == number - 1
    }


def _select(array: np.ndarray, ranges: str) -> np.ndarray:
    """Apply `rows` or `rows,columns`, each `first:last` with both ends included."""
    slices = []
    for axis, text in enumerate(ranges.split(",")):
        match = re.fullmatch(r"(\d+):(\d+)|:", text)
        if not match or axis >= array.ndim:
            raise ark.ArkError(f"[{ranges}] is not a range")
        size = array.shape[axis]
        first, last = (int(match[1]), int(match[2])) if match[1] else (0, size - 1)
        if first > min(last, size - 1) or last >= size + (_ROWS_PAST_END if axis == 0 else 0):
            raise ark.ArkError(f"the range [{ranges}] is outside the shape {array.shape}")
        slices.append(slice(first, last + 1))
    return array[tuple(slices)]
