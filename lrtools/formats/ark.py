"""Kaldi's matrices and vectors as bytes: binary, text and compressed."""

import math
import struct
from typing import BinaryIO

import numpy as np

BINARY_MARK = b"\0B"
MAX_VALUES = 1 << 29  # 2 GiB of float32: 26 hours of 56-dimensional frames in one utterance
MAX_KEY_BYTES = 4096
_PLAIN_TYPES = {b"FM": "<f4", b"FV": "<f4", b"DM": "<f8", b"DV": "<f8"}


class ArkError(Exception):
    """Bytes that break the format. The caller adds the file and the key."""


def read_token(stream: BinaryIO) -> bytes:
    """The next word and the one space after it; empty at the end of the stream."""
    token = bytearray()
    while byte := stream.read(1):
        if not byte.isspace():
            token += byte
        elif token:
            break
        if len(token) > MAX_KEY_BYTES:
            raise ArkError("this is not a Kaldi archive")
    return bytes(token)


def _read_exactly(stream: BinaryIO, count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise ArkError("the data end too soon")
    return data


def _read_size(stream: BinaryIO) -> int:
    width, size = struct.unpack("<bi", _read_exactly(stream, 5))
    if width != 4:
        raise ArkError("a size is not a 32-bit integer")
    return size


def _read_values(stream: BinaryIO, dtype: str, *shape: int) -> np.ndarray:
    if min(shape) < 0 or max(shape[0], shape[-1], math.prod(shape)) > MAX_VALUES:
        raise ArkError(f"a header claims the size {shape}; the limit is {MAX_VALUES:,} values")
    try:
        values = np.empty(shape, dtype)
    except MemoryError as error:
        raise ArkError(f"a header claims the size {shape}, more than memory allows") from error
    if values.size and stream.readinto(values) < values.nbytes:  # type: ignore[attr-defined]
        raise ArkError("the data end too soon")
    return values


def _read_compressed(stream: BinaryIO, token: bytes) -> np.ndarray:
    least, span, rows, columns = struct.unpack("<ffii", _read_exactly(stream, 16))

    def spread(codes: np.ndarray) -> np.ndarray:
        return least + codes.astype(np.float32) * np.float32(span / np.iinfo(codes.dtype).max)

    if token != b"CM":
        return spread(_read_values(stream, "<u2" if token == b"CM2" else "u1", rows, columns))
    quartiles = spread(_read_values(stream, "<u2", columns, 4))
    codes = _read_values(stream, "u1", columns, rows)
    matrix = np.empty((rows, columns), np.float32)
    for column in range(columns):
        levels = np.interp(np.arange(256), (0, 64, 192, 255), quartiles[column])
        matrix[:, column] = levels[codes[column]]
    return matrix


def read_binary(stream: BinaryIO) -> np.ndarray:
    """A binary object whose mark has been read."""
    token = read_token(stream)
    if token in (b"CM", b"CM2", b"CM3"):
        return _read_compressed(stream, token)
    if token not in _PLAIN_TYPES:
        raise ArkError("it holds no matrix or vector of real numbers")
    shape = [_read_size(stream) for _ in range(2 if token.endswith(b"M") else 1)]
    return _read_values(stream, _PLAIN_TYPES[token], *shape)


def read_text(stream: BinaryIO, start: bytes = b"") -> np.ndarray:
    """A text object, of which `start` has been read. A vector is on one line."""
    line = start if start.endswith(b"\n") else start + stream.readline(1 << 28)
    before, bracket, line = line.partition(b"[")
    if before.strip() or not bracket:
        raise ArkError("expected a binary object or '['")
    lines = [line]
    while b"]" not in lines[-1]:
        lines.append(stream.readline())
        if not lines[-1]:
            raise ArkError("the data end too soon")
    lines[-1], _, after = lines[-1].partition(b"]")
    if after.strip():
        raise ArkError("text follows ']' on the same line")
    try:
        rows = np.array([row for line in lines if (row := line.split())], np.float64)
    except ValueError as error:
        raise ArkError("the rows are not numbers, or differ in length") from error
    return rows.ravel() if len(lines) == 1 else rows


def read_object(stream: BinaryIO) -> np.ndarray:
    start = _read_exactly(stream, 2)
    return read_binary(stream) if start == BINARY_MARK else read_text(stream, start)


def binary_parts(array: np.ndarray, double: bool = False) -> tuple[bytes, memoryview]:
    """An object without its mark, as its header and its values, uncopied.

    Kaldi accepts an empty matrix only as 0 x 0.
    """
    token = (b"D" if double else b"F") + (b"M" if array.ndim == 2 else b"V")
    sizes = b"".join(struct.pack("<bi", 4, size if array.size else 0) for size in array.shape)
    return token + b" " + sizes, np.asarray(array, _PLAIN_TYPES[token]).ravel().view(np.uint8).data


def encode_binary(array: np.ndarray) -> bytes:
    return b"".join(binary_parts(array))


def encode_text(array: np.ndarray, double: bool = False) -> bytes:
    """Text with enough digits to read the same numbers back."""
    row_format = ("%.17g " if double else "%.9g ") * array.shape[-1]
    if array.ndim == 1 or not array.size:
        return f" [ {row_format % tuple(array.tolist()) if array.size else ''}]\n".encode()
    return (" [" + "".join("\n  " + row_format % tuple(r) for r in array.tolist()) + "]\n").encode()
