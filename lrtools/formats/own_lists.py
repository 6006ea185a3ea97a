"""Replacing the lists of a data directory, but only those that lrtools wrote.

A hidden file in the directory holds the name and the digest of each such list.
"""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.data_dir import NUM_JOBS
from lrtools.formats.lists import write_lines, write_together
from lrtools.formats.record import digest

log = logging.getLogger(__name__)

RECEIPT = ".lrtools"
_BACKUP = ".backup"
_OUR_DURATIONS = re.compile(rb"(?:\S+ \d+\.\d{3}\n)++")


def _receipt_line(name: str, content: bytes) -> str:
    return f"{name} {digest(content)}"


def _read_receipt(folder: Path) -> list[str]:
    path = folder / RECEIPT
    return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []


def _is_from_first_release(folder: Path) -> bool:
    """Version 0.1.0 left no receipt, but it left files that Kaldi's scripts do not make."""
    if (folder / RECEIPT).exists():
        return False
    above = folder.resolve().parent
    if folder.name.isdecimal() and (above / NUM_JOBS).is_file():
        return True
    signs = [folder / "utt2split", above / "utt2split", above / "source.txt"]
    made_by_augmenting = any(folder.glob(f"audio/{'[0-9a-f]' * 16}.wav"))
    durations = folder / "utt2dur"
    return (
        (made_by_augmenting or any(path.is_file() for path in signs))
        and durations.is_file()
        and _OUR_DURATIONS.fullmatch(durations.read_bytes()) is not None
    )


def _read_lists(folder: Path, names: Sequence[str]) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in names}


def _foreign(folder: Path, lists: Mapping[str, bytes]) -> list[str]:
    """The names of the lists that are not empty, and not as lrtools left them."""
    receipt = _read_receipt(folder)
    return [
        name for name in lists if lists[name] and _receipt_line(name, lists[name]) not in receipt
    ]


def _refuse(folder: Path, foreign: Collection[str]) -> None:
    """Lists that another tool added to a directory of ours are no obstacle; any others are."""
    written = {line.partition(" ")[0] for line in _read_receipt(folder)}
    in_the_way = [name for name in foreign if name in written or not written]
    if in_the_way and not _is_from_first_release(folder):
        raise LrtoolsError(
            f"{folder} holds {name_some(in_the_way)}, which lrtools did not write or which changed "
            "since, so nothing there is replaced; name another output, or remove these lists"
        )


def refuse_foreign_lists(folder: Path, names: Sequence[str]) -> None:
    _refuse(folder, _foreign(folder, _read_lists(folder, names)))


def _write_receipt(folder: Path, *lists: Mapping[str, bytes]) -> None:
    lines = {_receipt_line(name, content) for some in lists for name, content in some.items()}
    write_lines(folder / RECEIPT, sorted(lines))


def replace_lists(folder: Path, names: Sequence[str], new: Mapping[str, bytes]) -> None:
    """`names` are the lists that are there now, and `new` holds those to be there afterwards."""
    old = _read_lists(folder, names)
    # Nothing is lost where a list is replaced by the same bytes.
    foreign = [name for name in _foreign(folder, old) if old[name] != new.get(name)]
    _refuse(folder, foreign)
    if new and new.items() <= old.items():  # Ours stay the same, so the added ones still fit.
        old = {name: content for name, content in old.items() if name not in foreign}
    elif foreign:
        write_together({folder / _BACKUP / name: old[name] for name in foreign})
        log.warning("moved the earlier %s to %s", name_some(foreign), folder / _BACKUP)

    _write_receipt(folder, old, new)  # After a kill, a rerun finds some of each.
    write_together({folder / name: content for name, content in new.items()})
    for name in old.keys() - new.keys():
        (folder / name).unlink()
    _write_receipt(folder, new)
