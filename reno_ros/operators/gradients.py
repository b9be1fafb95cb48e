"""Vector-Jacobian products without torch: a second ONNX graph, written by reverse accumulation."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles
from reno_ros.operators.graph import (
    ERROR,
    INPUT,
    OUTPUT,
    PARAMETERS,
    Extension,
    ending_at,
    open_session,
    tensor_shapes,
)

_COTANGENT = "cotangent/"
_TINY = 1e-30


class Backward:
    """Runs a graph forwards and then backwards, in one onnxruntime call.

    With `of_error`, the error estimate has a cotangent too.
    """

    def __init__(self, model: onnx.ModelProto, of_error: bool = False) -> None:
        self._ends = [OUTPUT, ERROR] if of_error else [OUTPUT]
        writer = _Writer(model if of_error else ending_at(model))
        self._session = open_session(writer.backward_model(self._ends))

    def __call__(
        self, feed: dict[str, Singles], *cotangents: NDArray[Any]
    ) -> tuple[Singles, Singles]:
        """Return the gradients of the input and of the parameters."""
        given = zip(self._ends, cotangents, strict=True)
        seeds = {_COTANGENT + end: np.asarray(each, np.float32) for end, each in given}
        by_input, *others = self._session.run(None, feed | seeds)
        return by_input, others[0] if others else np.empty((len(by_input), 0), np.float32)


class _Writer:
    """Appends, for each node from last to first, nodes that pass its gradient to its operands."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._graph, self._shapes = model.graph, tensor_shapes(model)
        self._values = {constant.name: constant for constant in model.graph.initializer}
        self._extension = Extension(model)
        self._add = self._extension.add

    def backward_model(self, ends: list[str]) -> onnx.ModelProto:
        gradients = {end: _COTANGENT + end for end in ends}
        for node in reversed(self._graph.node):
            if node.output[0] not in gradients:
                continue
            for position, name in enumerate(node.input):
                if name not in self._values:
                    part = self._pull_back(node, position, gradients[node.output[0]])
                    earlier = gradients.get(name)
                    gradients[name] = self._add("Add", earlier, part) if earlier else part
        given = {
            name: self._shapes[name][1:] for name in (INPUT, PARAMETERS) if name in self._shapes
        }
        results = {self._add("Identity", gradients[name]): shape for name, shape in given.items()}
        inputs = given | {_COTANGENT + end: self._shapes[end][1:] for end in ends}
        return self._extension.model(inputs, results)

    def _pull_back(self, node: onnx.NodeProto, position: int, gradient: str) -> str:
        """Return the gradient of one operand, given that of the node's result."""
        add, operand, result = self._add, node.input[position], node.output[0]
        other, shape = node.input[len(node.input) - 1 - position], self._shapes[operand]
        options = {item.name: helper.get_attribute_value(item) for item in node.attribute}
        match node.op_type, position:
            case ("Add", _) | ("Sub", 0):
                return self._summed(gradient, node, shape)
            case "Sub", 1:
                return add("Neg", self._summed(gradient, node, shape))
            case ("Mul", _) | ("Div", 0):
                return self._summed(add(node.op_type, gradient, other), node, shape)
            case "Div", 1:
                total = self._summed(add("Mul", gradient, result), node, shape)
                return add("Neg", add("Div", total, operand))
            case "MatMul", _ if other in self._values:
                turned = numpy_helper.to_array(self._values[other]).swapaxes(-1, -2)
                return add("MatMul", *((turned, gradient) if position else (gradient, turned)))
            case "ReduceL2", 0:
                kept = [1 if d in options["axes"] else size for d, size in enumerate(shape)]
                ratio = add("Div", gradient, add("Max", result, _TINY))
                return add("Mul", operand, add("Reshape", ratio, [0, *kept[1:]]))
            case "Reshape", 0:
                return add("Reshape", gradient, [0, *shape[1:]])
            case "Transpose", 0:
                return add("Transpose", gradient, perm=np.argsort(options["perm"]).tolist())
            case "Pad", 0:
                return self._cut(gradient, [0] * len(shape), shape)
            case "Slice", 0:
                growth = np.subtract(shape, self._shapes[result]).tolist()
                return add("Pad", gradient, [0] * len(shape) + growth)
            case "Concat", _:
                starts = np.zeros(len(shape), int)
                axis = options["axis"]
                starts[axis] = sum(self._shapes[name][axis] for name in node.input[:position])
                return self._cut(gradient, starts.tolist(), shape)
        return add("Mul", gradient, self._slope(node, options))

    def _slope(self, node: onnx.NodeProto, options: dict[str, Any]) -> str:
        add, operand, result = self._add, node.input[0], node.output[0]
        match node.op_type:
            case "Sigmoid":
                return add("Mul", result, add("Sub", 1.0, result))
            case "Exp":
                return result
            case "Log":
                return add("Div", 1.0, operand)
            case "Clip":
                return add("Where", add("Equal", operand, result), 1.0, 0.0)
            case "Softplus":
                return add("Sigmoid", operand)
            case "Tanh":
                return add("Sub", 1.0, add("Mul", result, result))
            case "Relu" | "LeakyRelu":
                return add("Where", add("Greater", operand, 0.0), 1.0, options.get("alpha", 0.0))
        raise RenoError(f"this use of {node.op_type} has no gradient here")

    def _summed(self, gradient: str, node: onnx.NodeProto, shape: tuple[int, ...]) -> str:
        """Undo the broadcasting of an operand of this shape."""
        full = self._shapes[node.output[0]]
        spread = [d for d, (size, wide) in enumerate(zip(shape, full, strict=True)) if size != wide]
        return self._add("ReduceSum", gradient, spread) if spread else gradient

    def _cut(self, gradient: str, starts: list[int], shape: tuple[int, ...]) -> str:
        ends = np.add(starts, shape).tolist()
        return self._add("Slice", gradient, starts[1:], ends[1:], list(range(1, len(shape))))
