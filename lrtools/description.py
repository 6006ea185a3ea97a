"""Describing any file that lrtools reads or writes."""

import io
import os
import zipfile
from typing import Any

import msgspec
import numpy as np

from lrtools.audio.decode import measure
from lrtools.audio.find import AUDIO_SUFFIXES
from lrtools.formats.files import open_input
from lrtools.formats.lists import read_list
from lrtools.formats.model_file import ZIP_MARK, unpack_model
from lrtools.formats.record import Record, read_record
from lrtools.formats.scores import read_scores
from lrtools.formats.table import Table
from lrtools.formats.ubm import read_ubm
from lrtools.stages.data.directories import validate
from lrtools.transform.files import INDEX_NAME
from lrtools.utterance import Recording


def _origin(record: Record | None) -> dict[str, Any]:
    return msgspec.to_builtins(record) if record else {"made_by": "unknown: it has no record"}


def _describe_model(data: bytes, path: str) -> dict[str, Any]:
    header, archive = unpack_model(data, path, None, Any), zipfile.ZipFile(io.BytesIO(data))
    arrays = {name for name in archive.namelist() if name.endswith(".npy")}

    def with_shapes(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: with_shapes(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [with_shapes(inner) for inner in value]
        if isinstance(value, str) and value in arrays:
            array = np.lib.format.read_array(archive.open(value))
            return f"{' x '.join(map(str, array.shape))} {array.dtype}"
        return value

    described = {"kind": header.kind, "format_version": header.format_version}
    return described | _origin(header.record) | {"contents": with_shapes(header.model)}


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


def describe(path: str) -> dict[str, Any]:
    if os.path.isfile(index := os.path.join(path, INDEX_NAME)):
        return describe(index)
    if os.path.isdir(path):
        return {"kind": "data directory", "summary": validate(path, read_audio=False)}
    if not os.path.isfile(path):
        return _describe_table(path)
    with open_input(path) as stream:
        start = stream.read(32)
        if start.startswith(ZIP_MARK):
            return _describe_model(start + stream.read(), path)
    if b"<DiagGMM" in start:
        components, dimension = read_ubm(path).model.means.shape
        described = {"kind": "Kaldi DiagGmm", "components": components, "dimension": dimension}
    elif b"utt\t" in start.replace(b"\0", b"").lower()[:8]:
        scores = read_scores(path)
        described = {
            "kind": "scores",
            "utterances": len(scores.values),
            "languages": scores.languages,
        }
    elif os.path.splitext(path)[1].lower() in AUDIO_SUFFIXES:
        return {"kind": "audio", "seconds": measure(Recording(path))}
    elif os.path.basename(path).startswith(("utt2", "spk2", "reco2", "wav.scp", "segments")):
        return {"kind": "list", "lines": len(read_list(path))}
    else:
        return _describe_table(path)
    return described | _origin(read_record(path))
