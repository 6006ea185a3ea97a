"""Describing any file that lrtools reads or writes."""

import io
import os
import zipfile
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from lrtools.answers.model import KIND as MODEL_KIND
from lrtools.answers.model import ModelContents
from lrtools.audio.decode import measure
from lrtools.audio.find import AUDIO_SUFFIXES
from lrtools.errors import LrtoolsError
from lrtools.formats.files import open_input
from lrtools.formats.lists import read_list
from lrtools.formats.model_file import ZIP_MARK, unpack_model
from lrtools.formats.npz import is_npz
from lrtools.formats.record import Record, read_record
from lrtools.formats.scores import read_scores
from lrtools.formats.shipped import find_model
from lrtools.formats.table import Table
from lrtools.formats.ubm import read_ubm
from lrtools.scores.calibration.model import Calibration
from lrtools.stages.calibration import KIND as CALIBRATION_KIND
from lrtools.stages.data.directories import validate
from lrtools.transform.files import INDEX_NAME
from lrtools.utterance import Recording


def _origin(record: Record | None) -> dict[str, Any]:
    return msgspec.to_builtins(record) if record else {"made_by": "unknown: it has no record"}


def _with_shapes(value: Any, archive: zipfile.ZipFile) -> Any:
    """A model's tree, with each array's shape and type in place of its name."""
    if isinstance(value, dict):
        return {name: _with_shapes(inner, archive) for name, inner in value.items()}
    if isinstance(value, list):
        return [_with_shapes(inner, archive) for inner in value]
    if isinstance(value, np.ndarray):
        return f"{' x '.join(map(str, value.shape))} {value.dtype}"
    if isinstance(value, str) and value.endswith(".npy") and value in archive.namelist():
        return _with_shapes(np.lib.format.read_array(archive.open(value)), archive)
    return value


def _describe_recogniser(model: ModelContents, contents: dict[str, Any]) -> dict[str, Any]:
    """`contents` without what repeats or runs long, and after it what people come to read."""
    for subsystem in contents["subsystems"]:
        for classifier in subsystem.get("classifiers", []):
            del classifier["languages"]
    contents["calibration"] = model.calibration.describe()
    contents["expected"] = {
        name: value for name, value in model.expected.items() if not isinstance(value, dict | list)
    }
    contents.pop("about", None)
    contents.pop("language_names", None)
    languages = model.language_names or list(model.languages)
    return {"contents": contents, "languages": languages} | model.about


def _describe_model(data: bytes, path: str) -> dict[str, Any]:
    header = unpack_model(data, path, None, Any)
    contents = _with_shapes(header.model, zipfile.ZipFile(io.BytesIO(data)))
    described = {"kind": header.kind, "format_version": header.format_version}
    described |= _origin(header.record)
    if header.kind == MODEL_KIND:
        model = unpack_model(data, path, MODEL_KIND, ModelContents).model
        return described | _describe_recogniser(model, contents)
    if header.kind == CALIBRATION_KIND:
        contents = unpack_model(data, path, CALIBRATION_KIND, Calibration).model.describe()
    return described | {"contents": contents}


def _describe_scores(path: str) -> dict[str, Any]:
    scores = read_scores(path)
    described = {"kind": "scores", "utterances": len(scores.values), "languages": scores.languages}
    return described | _origin(read_record(path))


def _describe_table(name: str) -> dict[str, Any]:
    table = Table(name)
    shapes = [(array.shape, not array.any()) for _, array in table]
    filled = [shape for shape, _ in shapes if shape[0]]
    rows = [shape[0] for shape in filled if len(shape) == 2]
    described: dict[str, Any] = {
        "kind": "table of matrices" if rows else "table of vectors",
        "entries": len(shapes),
        "empty_or_zero": sum(is_zero for _, is_zero in shapes),
        "columns": sorted({shape[-1] for shape in filled})[:10],
    }
    if rows:
        described["rows"] = {"least": min(rows), "most": max(rows), "total": sum(rows)}
    return described | _origin(read_record(table.archives[0]) if table.archives else None)


def describe(name: str) -> dict[str, Any]:
    path = os.fspath(find_model(name))
    if os.path.isfile(index := os.path.join(path, INDEX_NAME)):
        return describe(index)
    if os.path.isdir(path):
        return {"kind": "data directory", "summary": validate(path, read_audio=False)}
    if not os.path.isfile(path) or is_npz(path):
        return _describe_table(path)
    with open_input(path) as stream:
        start = stream.read(32)
        if start.startswith(ZIP_MARK):
            return _describe_model(start + stream.read(), path)
    if b"<DiagGMM" in start:
        components, dimension = read_ubm(path).model.means.shape
        described = {"kind": "Kaldi DiagGmm", "components": components, "dimension": dimension}
        return described | _origin(read_record(path))
    if b"utt\t" in start.replace(b"\0", b"").lower()[:8]:
        return _describe_scores(path)
    if os.path.splitext(path)[1].lower() in AUDIO_SUFFIXES:
        return {"kind": "audio", "seconds": measure(Recording(path))}
    if os.path.basename(path).startswith(("utt2", "spk2", "reco2", "wav.scp", "segments")):
        return {"kind": "list", "lines": len(read_list(path))}
    try:
        return _describe_table(path)
    except LrtoolsError:
        with suppress(LrtoolsError):  # Other tools' scores have no mark at their start.
            return _describe_scores(path)
        raise
