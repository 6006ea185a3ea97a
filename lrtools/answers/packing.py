"""A model as bytes in memory, for another process or for a digest. Caches are left out."""

import io

import msgspec
import numpy as np

from lrtools.answers.model import ModelContents


def _pack_array(array: np.ndarray | np.generic) -> object:
    if isinstance(array, np.generic):
        return array.item()
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def pack_contents(model: ModelContents) -> bytes:
    return msgspec.msgpack.encode(model, enc_hook=_pack_array)


def unpack_contents(packed: bytes) -> ModelContents:
    return msgspec.msgpack.decode(
        packed, type=ModelContents, dec_hook=lambda _, data: np.load(io.BytesIO(data))
    )
