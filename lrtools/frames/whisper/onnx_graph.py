"""The network as an ONNX graph for one window, with products of 8-bit integers."""

from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from onnx import NodeProto, StringStringEntryProto, TensorProto, helper, numpy_helper

from lrtools.frames.whisper.architecture import Architecture, Weights
from lrtools.frames.whisper.network import forward
from lrtools.frames.whisper.onnx_runner import INPUT, WEIGHTS_FILE

_CONTRIBUTED = "com.microsoft"  # The domain of ONNX Runtime's own operators
_LARGEST_CODE = 127
_ZERO_CODE = 128  # Activations are unsigned bytes, as the processors' fast products want them.
_LEAST_PEAK = 1e-20
_PAGE_BYTES = 4096  # Weights that start on a page can be mapped into memory.


def _column_scales(matrix: np.ndarray) -> np.ndarray:
    """The steps at which each weight, and each sum of two neighbours, fits in a signed byte.

    x86 processors without VNNI add two neighbouring products in 16 bits. With these steps that
    sum cannot overflow, so every processor computes the same integers.
    """
    peaks = np.maximum(np.abs(matrix).max(axis=0), np.abs(matrix[1:] + matrix[:-1]).max(axis=0))
    return np.maximum(peaks, _LEAST_PEAK) / _LARGEST_CODE


@dataclass(frozen=True)
class _Value:
    """A tensor of the graph."""

    graph: "_Graph"
    name: str

    def __add__(self, other: "_Value") -> "_Value":
        return self.graph.node("Add", self, other)

    def __mul__(self, other: "_Value") -> "_Value":
        return self.graph.node("Mul", self, other)


class _Graph:
    """The network's `Operations`. Each adds nodes, and writes the weights that they need."""

    def __init__(self, weights: Weights, width: int, weights_file: BinaryIO) -> None:
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []
        self._weights, self._width, self._weights_file = weights, width, weights_file
        self._quantised: dict[_Value, tuple[_Value, _Value]] = {}

    def node(self, operator: str, *inputs: _Value, **attributes: Any) -> _Value:
        output = _Value(self, f"{operator}{len(self.nodes)}")
        names = [value.name for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output.name], **attributes))
        return output

    def _store(self, values: np.ndarray) -> _Value:
        name = f"constant{len(self.initializers)}"
        if values.nbytes < _PAGE_BYTES:
            tensor = numpy_helper.from_array(values, name)
        else:
            file = self._weights_file
            file.write(bytes(-file.tell() % _PAGE_BYTES))
            place = {"location": WEIGHTS_FILE, "offset": file.tell(), "length": values.nbytes}
            file.write(values.tobytes())
            tensor = TensorProto(
                name=name,
                dims=values.shape,
                data_type=helper.np_dtype_to_tensor_dtype(values.dtype),
                data_location=TensorProto.EXTERNAL,
                external_data=[StringStringEntryProto(key=k, value=str(place[k])) for k in place],
            )
        self.initializers.append(tensor)
        return _Value(self, name)

    def _integers(self, *values: int) -> _Value:
        return self._store(np.array(values, np.int64))

    def _quantise(self, rows: _Value) -> tuple[_Value, _Value]:
        """The rows as bytes, and each row's scale.

        A few frames have huge values, so one scale for all would leave the others a few bits.
        """
        if rows not in self._quantised:
            peaks = self.node("ReduceMax", self.node("Abs", rows), self._integers(-1))
            peaks = self.node("Max", peaks, self.constant(np.array(_LEAST_PEAK)))
            scales = peaks * self.constant(np.array(1 / _LARGEST_CODE))
            flat = self.node("Reshape", scales, self._integers(-1))
            zero = self._store(np.array(_ZERO_CODE, np.uint8))
            zeros = self.node("Expand", zero, self.node("Shape", flat))
            self._quantised[rows] = self.node("QuantizeLinear", rows, flat, zeros, axis=1), scales
        return self._quantised[rows]

    def constant(self, values: np.ndarray) -> _Value:
        return self._store(values.astype(np.float32))

    def weight(self, name: str) -> _Value:
        return self.constant(self._weights[f"{name}.weight"][None])

    def convolve(self, frames: _Value, name: str, stride: int) -> _Value:
        kernel, bias = (self.constant(self._weights[f"{name}.{end}"]) for end in ("weight", "bias"))
        by_unit = self.node("Transpose", frames, perm=[0, 2, 1])
        result = self.node("Conv", by_unit, kernel, bias, pads=[1, 1], strides=[stride])
        return self.node("Transpose", result, perm=[0, 2, 1])

    def add_positions(self, frames: _Value, name: str) -> _Value:
        count = self.node("Shape", frames, start=1, end=2)
        start, axis = self._integers(0), self._integers(1)
        return frames + self.node("Slice", self.weight(name), start, count, axis)

    def linear(self, rows: _Value, name: str, transposed: bool = False) -> _Value:
        matrix = self._weights[f"{name}.weight"]
        matrix = matrix if transposed else matrix.T  # Inputs x outputs
        column_scales = _column_scales(matrix)
        row_codes, row_scales = self._quantise(rows)
        product = self.node(
            "MatMulIntegerToFloat",
            row_codes,
            self._store(np.rint(matrix / column_scales).astype(np.int8)),
            self.constant(np.array(1)),
            self.constant(column_scales),
            self._store(np.array(_ZERO_CODE, np.uint8)),
            self._store(np.array(0, np.int8)),
            domain=_CONTRIBUTED,
        )
        if f"{name}.bias" not in self._weights:
            return product * row_scales
        return product * row_scales + self.constant(self._weights[f"{name}.bias"])

    def layer_norm(self, rows: _Value, name: str | None = None) -> _Value:
        if name:
            gain, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        else:
            gain, bias = np.ones(self._width), np.zeros(self._width)
        return self.node("LayerNormalization", rows, self.constant(gain), self.constant(bias))

    def gelu(self, rows: _Value) -> _Value:
        return self.node("Gelu", rows, domain=_CONTRIBUTED)

    def attend(self, queries: _Value, keys: _Value, values: _Value, num_heads: int) -> _Value:
        return self.node(
            "MultiHeadAttention", queries, keys, values, num_heads=num_heads, domain=_CONTRIBUTED
        )

    def pool(self, queries: _Value, frames: _Value) -> _Value:
        logits = self.node("FusedMatMul", queries, frames, transB=1, domain=_CONTRIBUTED)
        return self.node("MatMul", self.node("Softmax", logits), frames)

    def sum_rows(self, rows: _Value) -> _Value:
        return self.node("ReduceSum", rows, self._integers(1))

    def side_by_side(self, parts: list[_Value]) -> _Value:
        return self.node("Concat", *parts, axis=-1)


def build_graph(
    architecture: Architecture, weights: Weights, depth: int, decode: bool, weights_file: BinaryIO
) -> bytes:
    """The serialised graph. It expects `weights_file` beside it, named `WEIGHTS_FILE`."""
    graph = _Graph(weights, architecture.width, weights_file)
    outputs = forward(graph, architecture, _Value(graph, INPUT), depth, decode)
    naming = [helper.make_node("Identity", [value.name], [name]) for name, value in outputs.items()]
    input_shape = 1, "frames", architecture.num_bands
    described = helper.make_graph(
        graph.nodes + naming,
        "whisper",
        [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        graph.initializers,
    )
    operator_sets = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIBUTED, 1)]
    model = helper.make_model(described, opset_imports=operator_sets, ir_version=8)
    return model.SerializeToString()
