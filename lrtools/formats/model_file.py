"""Model files: a zip of `header.json` and NumPy arrays. Loading one runs no code.

A model is any tree of dataclasses, settings and arrays. Its field names are the format, so
changing one needs a new format version and a migration.
"""

import io
import zipfile
from dataclasses import dataclass
from typing import Any, BinaryIO, Generic, TypeVar

import msgspec
import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath, is_stream, open_input, open_output
from lrtools.formats.migrations import migrate
from lrtools.formats.record import Lineage, Record

Model = TypeVar("Model")

FORMAT_VERSION = 2
MAX_UNPACKED_RATIO = 20
ZIP_MARK = b"PK\3\4"
_HEADER = "header.json"


class Header(msgspec.Struct):
    format_version: int
    kind: str
    record: Record
    model: Any


class _Version(msgspec.Struct):
    format_version: int


@dataclass(frozen=True)
class Stored(Generic[Model]):
    """A model with the name and the lineage that messages and checks need."""

    name: str
    model: Model
    lineage: Lineage


def _write_zip(stream: BinaryIO, header: Header, arrays: dict[str, np.ndarray]) -> None:
    """A bare ZipInfo has a fixed date, so that the same model gives the same bytes."""
    text = msgspec.json.format(msgspec.json.encode(header))
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def write_model(path: AnyPath, kind: str, model: object, record: Record) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray | np.generic) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        arrays[name := f"{len(arrays)}.npy"] = array
        return name

    header = Header(FORMAT_VERSION, kind, record, msgspec.to_builtins(model, enc_hook=set_aside))
    with open_output(path, kind) as stream:
        if is_stream(path):  # Writing a zip file means going back to fill in the sizes.
            _write_zip(buffer := io.BytesIO(), header, arrays)
            stream.write(buffer.getbuffer())
        else:
            _write_zip(stream, header, arrays)


def unpack_model(data: bytes, name: AnyPath, kind: str | None, model_type: Any) -> Header:
    """The header, with its model built as `model_type`. A `kind` of None accepts any."""

    def load_array(member: str) -> np.ndarray:
        with archive.open(member) as stream:
            array = np.lib.format.read_array(stream, allow_pickle=False)
        if array.dtype.kind not in "fiub" or not np.isfinite(array).all():
            raise ValueError(f"{member} does not hold finite numbers")
        # Half precision is only for storage: products in it are slow.
        return array.astype(np.float32) if array.dtype == np.float16 else array

    def as_array(_: type, value: str | np.ndarray) -> np.ndarray:
        return load_array(value) if isinstance(value, str) else value

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_RATIO * len(data):
            raise ValueError(f"it unpacks to over {MAX_UNPACKED_RATIO} times its size")
        text = archive.read(_HEADER)
        if (version := msgspec.json.decode(text, type=_Version).format_version) > FORMAT_VERSION:
            raise LrtoolsError(
                f"{name} has format version {version}, but this lrtools reads up to "
                f"{FORMAT_VERSION}; upgrade lrtools"
            )
        header = msgspec.json.decode(text, type=Header)
        if kind not in (None, header.kind):
            raise LrtoolsError(
                f"{name} is of the kind '{header.kind}', where '{kind}' is needed; "
                "check the order of the arguments"
            )
        model = migrate(header.model, header.kind, range(version, FORMAT_VERSION), load_array)
        header.model = msgspec.convert(model, model_type, dec_hook=as_array)
    except LrtoolsError:
        raise
    except Exception as error:  # Damaged bytes can make zipfile and NumPy raise nearly anything.
        raise LrtoolsError(
            f"{name} is not a whole lrtools {kind or 'model'} file ({error}); "
            "check the order of the arguments, or make the file again"
        ) from error
    return header


def read_model(path: AnyPath, kind: str, model_type: type[Model]) -> Stored[Model]:
    with open_input(path) as stream:
        header = unpack_model(stream.read(), path, kind, model_type)
    return Stored(str(path), header.model, header.record.lineage)
