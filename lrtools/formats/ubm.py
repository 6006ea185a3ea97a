"""UBM files: our model file, or Kaldi's DiagGmm."""

import io
from collections.abc import Callable

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats import ark
from lrtools.formats.files import AnyPath, open_input
from lrtools.formats.model_file import ZIP_MARK, Stored, unpack_model, write_model
from lrtools.formats.record import Record, digest, open_recorded_output, read_lineage
from lrtools.vectors.gmm.model import Gmm

KIND = "ubm"


def array_digest(*arrays: np.ndarray) -> str:
    return digest(*(array.astype("<f8").tobytes() for array in arrays))


def _identity(gmm: Gmm) -> dict[str, str]:
    whitening = [gmm.whitening.matrix, gmm.whitening.offset] if gmm.whitening else []
    return {"ubm": array_digest(gmm.weights, gmm.means, gmm.variances, *whitening)}


def _parse_diag_gmm(data: bytes) -> Gmm:
    binary = data.startswith(ark.BINARY_MARK)
    stream = io.BytesIO(data.removeprefix(ark.BINARY_MARK))
    if ark.read_token(stream) not in (b"<DiagGMM>", b"<DiagGMMBegin>"):
        raise ark.ArkError("its first bytes match neither format")
    parts = {}
    while (token := ark.read_token(stream)) not in (b"</DiagGMM>", b"<DiagGMMEnd>"):
        parts[token] = (ark.read_binary if binary else ark.read_text)(stream).astype(np.float64)
        if not np.isfinite(parts[token]).all() and token != b"<GCONSTS>":
            raise ark.ArkError("it holds NaN or infinity")
    precisions = parts[b"<INV_VARS>"]
    if not precisions.all():
        raise ark.ArkError("a variance is infinite")
    return Gmm(parts[b"<WEIGHTS>"], parts[b"<MEANS_INVVARS>"] / precisions, 1 / precisions)


def read_ubm(path: AnyPath) -> Stored[Gmm]:
    with open_input(path) as stream:
        data = stream.read()
    if data.startswith(ZIP_MARK):
        header = unpack_model(data, path, KIND, Gmm)
        return Stored(str(path), header.model, header.record.lineage | _identity(header.model))
    try:
        gmm = _parse_diag_gmm(data)
    except (ark.ArkError, KeyError, ValueError) as error:
        raise LrtoolsError(
            f"{path} is neither an lrtools UBM nor a whole Kaldi DiagGmm ({error}); "
            "check the order of the arguments, or make the file again"
        ) from error
    # An exported UBM is rounded to float32, and keeps the original's identity through its record.
    return Stored(str(path), gmm, _identity(gmm) | read_lineage(path))


def write_ubm(path: AnyPath, gmm: Gmm, record: Record) -> None:
    lineage = record.lineage | _identity(gmm)
    write_model(path, KIND, gmm, Record(record.made_by, record.settings, lineage))


def write_diag_gmm(path: AnyPath, gmm: Gmm, record: Record, text: bool = False) -> None:
    if gmm.whitening:
        raise LrtoolsError(
            "Kaldi's DiagGmm cannot hold this UBM's whitening; keep it in our format"
        )
    parts = {
        b"<GCONSTS> ": gmm.log_constants(),
        b"<WEIGHTS> ": gmm.weights,
        b"<MEANS_INVVARS> ": gmm.means / gmm.variances,
        b"<INV_VARS> ": 1 / gmm.variances,
    }
    encode: Callable[[np.ndarray], bytes] = ark.encode_text if text else ark.encode_binary
    with open_recorded_output(path, record) as stream:
        stream.write(b"<DiagGMM> \n" if text else ark.BINARY_MARK + b"<DiagGMM> ")
        stream.writelines(token + encode(array) for token, array in parts.items())
        stream.write(b"</DiagGMM> \n" if text else b"</DiagGMM> ")
