"""Writing Kaldi tables."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats import ark
from lrtools.formats.files import open_output, require_utf8
from lrtools.formats.record import Record, open_recorded_output
from lrtools.formats.specifier import is_file, parse_specifier
from lrtools.runtime.shell import open_command


def output_files(specifier: str) -> tuple[str, str | None]:
    """The archive that a specifier writes (a file, a stream or `| command`), and any scp."""
    target = parse_specifier(specifier)
    if target.ark is not None:
        return target.ark, target.scp
    if target.scp != specifier:
        raise LrtoolsError(f"{specifier} names no archive; write to ark,scp:FILE.ark,FILE.scp")
    return os.path.abspath(specifier[: -len("scp")] + "ark"), specifier


@contextmanager
def table_writer(
    specifier: str, record: Record, double: bool = False
) -> Iterator[Callable[[str, np.ndarray], None]]:
    """A function that adds an entry, as float32 unless `double`."""
    target = parse_specifier(specifier)
    path, scp = output_files(specifier)
    if scp:
        require_utf8(path)
    to_file = not path.startswith("|") and is_file(path)
    if scp and not to_file:
        raise LrtoolsError(f"{specifier}: an scp can only point into a file; name one")
    # The end of each entry waits for the next one, so that if this process dies, its reader sees
    # a cut archive and never a shorter one that looks whole.
    held_back, num_held = b"", 0 if to_file or target.flush else 2
    offset = 0

    def write(key: str, array: np.ndarray) -> None:
        nonlocal held_back, offset
        label = key.encode() + b" "
        if target.text:
            head, body = label, memoryview(ark.encode_text(array, double))
        else:
            header, body = ark.binary_parts(array, double)
            head = label + ark.BINARY_MARK + header
            if not body:
                head, body = label, memoryview(ark.BINARY_MARK + header)
        stream.write(held_back + head)
        stream.write(body[: len(body) - num_held])
        held_back = bytes(body[len(body) - num_held :])
        if target.flush:
            stream.flush()
        if index:
            index.write(label + f"{path}:{offset + len(label)}\n".encode())
        offset += len(head) + len(body)

    with ExitStack() as stack:
        index = stack.enter_context(open_output(scp)) if scp else None
        stream = stack.enter_context(
            open_command(path[1:], writing=True)
            if path.startswith("|")
            else open_recorded_output(path, record)
        )
        yield write
        stream.write(held_back)
        if index:
            index.flush()  # A full disk must show before the earlier archive is replaced.


def write_table(
    specifier: str, entries: Iterable[tuple[str, np.ndarray]], record: Record, double: bool = False
) -> int:
    """Write all the entries, and return their number."""
    count = 0
    with table_writer(specifier, record, double) as write:
        for key, array in entries:
            write(key, array)
            count += 1
    return count
