"""Turns a torch forward pass into ONNX nodes.

Whatever depends only on weights is computed by torch as usual, and so folds into one constant.
The operations are the closed set that the certificate can audit and the planner can differentiate.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor

from reno_ros.errors import unknown_name
from reno_ros.operators.graph import SYNTHESIS, GridMatrix


class Tape:
    """The nodes and constants recorded so far."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._layer = 0
        self._last_role = ""

    def constant(self, value: Any, name: str = "", dtype: type = np.float32) -> str:
        """Store a constant, and return its name."""
        name = name or f"w{len(self.constants)}"
        array = value.detach().cpu().numpy() if isinstance(value, Tensor) else value
        self.constants.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def grid_matrix(self, matrix: Tensor, role: str, axis: int) -> "Traced":
        """Store a matrix to or from an activation's grid, named so that it can be refined."""
        self._layer += role == SYNTHESIS and self._last_role != SYNTHESIS
        self._last_role = role
        name = GridMatrix(role, self._layer, axis, len(self.constants)).name
        return Traced(self, self.constant(matrix, name), matrix)

    def record(self, kind: str, operands: Sequence[Any], value: Tensor, **options: Any) -> "Traced":
        """Add a node whose result in torch is `value`."""
        names = [o.name if isinstance(o, Traced) else self.constant(o) for o in operands]
        self.nodes.append(helper.make_node(kind, names, [f"t{len(self.nodes)}"], **options))
        return Traced(self, self.nodes[-1].output[0], value)


def _binary(kind: str, function: Callable[..., Tensor], swap: bool = False) -> Any:
    def method(self: "Traced", other: Any) -> "Traced":
        operands = [other, self] if swap else [self, other]
        return self.tape.record(kind, operands, function(*map(_value, operands)))

    return method


class Traced:
    """Stands in for a tensor that depends on the input. Its first dimension is the batch."""

    def __init__(self, tape: Tape, name: str, value: Tensor) -> None:
        self.tape, self.name, self.value, self.shape = tape, name, value, value.shape

    __add__ = __radd__ = _binary("Add", torch.add)
    __mul__ = __rmul__ = _binary("Mul", torch.mul)
    __sub__, __rsub__ = _binary("Sub", torch.sub), _binary("Sub", torch.sub, swap=True)
    __truediv__, __rtruediv__ = _binary("Div", torch.div), _binary("Div", torch.div, swap=True)
    __matmul__ = _binary("MatMul", torch.matmul)
    __rmatmul__ = _binary("MatMul", torch.matmul, swap=True)

    def __neg__(self) -> "Traced":
        return self * -1.0

    def reshape(self, batch: int, *shape: int) -> "Traced":
        """As in torch. The batch dimension stays."""
        value = self.value.reshape(self.shape[0], *shape)
        if value.shape == self.shape:
            return self
        return self._with_indices("Reshape", value, [0, *value.shape[1:]])

    def resized(self, value: Tensor) -> "Traced":
        """Record that `value` is this tensor, cut or padded with zeros at each dimension's end."""
        growth = [new - old for new, old in zip(value.shape, self.shape, strict=True)]
        if max(growth) > 0:
            return self._with_indices("Pad", value, [0] * len(growth) + growth)
        cut = [dimension for dimension, change in enumerate(growth) if change]
        return self._with_indices(
            "Slice", value, [0] * len(cut), [value.shape[d] for d in cut], cut
        )

    def _with_indices(self, kind: str, value: Tensor, *lists: Sequence[int]) -> "Traced":
        names = [self.tape.constant(each, dtype=np.int64) for each in lists]
        return self.tape.record(kind, [self, *(Traced(self.tape, n, value) for n in names)], value)

    def transpose(self, first: int, second: int) -> "Traced":
        """As in torch."""
        order = list(range(len(self.shape)))
        order[first], order[second] = order[second], order[first]
        return self.tape.record("Transpose", [self], self.value.permute(order), perm=order)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, arguments: Sequence[Any] = (), keywords: Any = None
    ) -> Any:
        name, first, keywords = function.__name__, arguments[0], keywords or {}
        if isinstance(first, Tensor):
            return NotImplemented  # Python then tries this class's reflected operator.
        if name == "cat":
            value = function([_value(part) for part in first], *arguments[1:], **keywords)
            axis = keywords.get("dim", arguments[-1])
            return first[0].tape.record("Concat", first, value, axis=axis)
        if name == "silu":
            return first * torch.sigmoid(first)
        if name not in _UNARY:
            raise unknown_name("exportable function", name, ["cat", "silu", *_UNARY])
        options: dict[str, Any] = {}
        if name == "leaky_relu":
            options = {"alpha": keywords["negative_slope"]}
        if name == "linalg_vector_norm":
            options = {"axes": list(keywords["dim"]), "keepdims": int(keywords["keepdim"])}
        value = function(first.value, *arguments[1:], **keywords)
        return first.tape.record(_UNARY[name], [first], value, **options)


_UNARY = {
    "leaky_relu": "LeakyRelu",
    "linalg_vector_norm": "ReduceL2",
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "softplus": "Softplus",
    "tanh": "Tanh",
}


def _value(operand: Any) -> Any:
    return operand.value if isinstance(operand, Traced) else operand
