"""Tables that other tools saved with `numpy.savez`. Reading one runs no code."""

from collections.abc import Iterator
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
from numpy.lib.npyio import NpzFile

from lrtools.errors import LrtoolsError
from lrtools.formats.files import open_input

_MOST_PAIRED_ARRAYS = 16  # A file with more members than this has one member per utterance.
_ID_NAMES = ("ids", "keys", "utts", "utt_ids", "utterances", "names")
_FORMS = "save it as numpy.savez(path, ids=ids, vectors=matrix), or with one array per utterance"


def is_npz(source: str) -> bool:
    return source.lower().endswith(".npz")


def _member(archive: NpzFile, name: str, path: str) -> np.ndarray:
    try:
        return np.asarray(archive[name])
    except (ValueError, EOFError, BadZipFile, ZlibError) as error:
        if "allow_pickle" in str(error):
            raise LrtoolsError(
                f"{path}: {name} holds Python objects, which are not safe to load; convert it "
                "with .astype(str) or .astype(float), and save it again"
            ) from error
        raise LrtoolsError(f"{path}: {name} is damaged ({error}); make the file again") from error


def _paired(arrays: dict[str, np.ndarray], path: str) -> Iterator[tuple[str, np.ndarray]] | None:
    """Ids beside a matrix with a row for each; None if no array holds ids."""
    named = [name for name in arrays if name.lower() in _ID_NAMES]
    id_names = named or [name for name, array in arrays.items() if array.dtype.kind in "US"]
    if not id_names:
        return None
    ids = arrays[id_names[0]]
    matrices = [array for array in arrays.values() if array.ndim > 1 and array is not ids]
    if len(id_names) > 1 or len(matrices) != 1 or ids.shape != matrices[0].shape[:1]:
        found = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise LrtoolsError(f"{path} holds {found}, not one id for each row of one matrix; {_FORMS}")
    keys = (key.decode(errors="replace") if isinstance(key, bytes) else str(key) for key in ids)
    return zip(keys, matrices[0], strict=True)


def _entries(archive: NpzFile, path: str) -> Iterator[tuple[str, np.ndarray]]:
    members = ((name, _member(archive, name, path)) for name in archive.files)
    if len(archive.files) > _MOST_PAIRED_ARRAYS:
        return members
    arrays = dict(members)
    return _paired(arrays, path) or iter(arrays.items())


def read_npz(path: str) -> Iterator[tuple[str, np.ndarray]]:
    with open_input(path) as stream:
        try:
            archive = NpzFile(stream, allow_pickle=False)
        except BadZipFile as error:
            raise LrtoolsError(f"{path} is not a whole .npz file; make it again") from error
        for key, array in _entries(archive, path):
            if key.split() != [key]:
                raise LrtoolsError(f"{path}: the id '{key}' is empty or has a space; rename it")
            if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
                raise LrtoolsError(f"{path}: {key} is not a vector or matrix of numbers; {_FORMS}")
            yield key, array if array.dtype == np.float64 else array.astype(np.float32)
