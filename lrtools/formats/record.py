"""What made an artefact: kept inside a model file, and in a small file beside a table."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from lrtools import __version__
from lrtools.errors import LrtoolsError
from lrtools.formats.file_kinds import RECORD_SUFFIX
from lrtools.formats.files import AnyPath, input_exists, is_stream, open_input, open_output

Lineage = dict[str, Any]
"""What must agree between artefacts used together; the keys are those of `_INGREDIENTS`."""

_INGREDIENTS = {
    "front-end": "front-end settings",
    "ubm": "UBMs",
    "transform": "feature transforms",
    "supervector": "supervector settings",
    "phi": "Φ",
    "ivector": "i-vector extractors",
    "encoder": "encoders",
    "moments": "moments",
}
_HEAD_BYTES = 256
_SAMPLES, _SAMPLE_BYTES = 16, 1 << 16


class Record(msgspec.Struct, frozen=True):
    """Holds no path and no time, so that the same work gives the same bytes anywhere."""

    made_by: str
    settings: Any = None
    lineage: Lineage = {}
    lrtools_version: str = __version__


class _Sidecar(msgspec.Struct):
    record: Record
    size: int
    head_digest: str
    digest: str


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def require_same_lineage(
    first_name: AnyPath, first: Lineage, second_name: AnyPath, second: Lineage
) -> None:
    """Refuse two artefacts that disagree on an ingredient. What either does not know passes."""
    for key, ingredient in _INGREDIENTS.items():
        if key not in first or key not in second or first[key] == second[key]:
            continue
        ours, theirs = first[key], second[key]
        if isinstance(ours, dict) and isinstance(theirs, dict):
            compared = [name for name in ours if name in theirs]
            if ours.get("digest") and theirs.get("digest"):  # The same weights may have two names.
                compared = [name for name in compared if name not in ("encoder", "revision")]
            differing = [name for name in compared if ours[name] != theirs[name]]
            difference = "; ".join(f"{n} {ours[n]} against {theirs[n]}" for n in differing)
        else:
            difference = f"{ours or 'none'} against {theirs or 'none'}"
        if difference:
            raise LrtoolsError(
                f"{first_name} and {second_name} come from different {ingredient} "
                f"({difference}); make one of them again to match the other"
            )


def _size_and_digests(path: AnyPath) -> tuple[int, str, str]:
    """Size, a digest of the start, and a digest of the whole (of samples of it, above 1 MiB)."""
    with open(path, "rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        head = stream.read(_HEAD_BYTES)
        samples = []
        for index in range(_SAMPLES):
            stream.seek(max(0, size - _SAMPLE_BYTES) * index // (_SAMPLES - 1))
            samples.append(stream.read(_SAMPLE_BYTES))
    return size, digest(head), digest(*samples)


def _sidecar_path(path: AnyPath) -> Path:
    return Path(os.path.realpath(path) + RECORD_SUFFIX)


@contextmanager
def open_recorded_output(path: AnyPath, record: Record) -> Iterator[BinaryIO]:
    """`open_output` for a format that has no room for a record of its own."""
    if is_stream(path):
        with open_output(path) as stream:
            yield stream
        return
    with open_output(_sidecar_path(path)) as beside, open_output(path) as stream:
        yield stream
        stream.flush()
        sidecar = _Sidecar(record, *_size_and_digests(stream.name))
        beside.write(msgspec.json.format(msgspec.json.encode(sidecar)) + b"\n")
        beside.flush()  # A full disk must show before the earlier output is replaced.


def read_record(path: AnyPath, refuse_cut: bool = False) -> Record | None:
    """The record beside a file, unless another tool has since replaced the file."""
    beside = _sidecar_path(path)
    if is_stream(path) or not os.path.isfile(path) or not input_exists(beside):
        return None
    with open_input(beside) as stream:
        try:
            sidecar = msgspec.json.decode(stream.read(), type=_Sidecar)
        except msgspec.DecodeError as error:
            raise LrtoolsError(f"{beside} is damaged ({error}); delete it") from error
    size, head_digest, whole_digest = _size_and_digests(path)
    if (size, whole_digest) == (sidecar.size, sidecar.digest):
        return sidecar.record
    if refuse_cut and size < sidecar.size and head_digest == sidecar.head_digest:
        raise LrtoolsError(
            f"{path} is cut short: {size} of {sidecar.size} bytes; make it again, "
            f"or delete {beside.name} if you shortened it yourself"
        )
    return None


def read_lineage(path: AnyPath, refuse_cut: bool = False) -> Lineage:
    record = read_record(path, refuse_cut)
    return record.lineage if record else {}
