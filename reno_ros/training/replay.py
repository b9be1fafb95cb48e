"""Records a torch computation once, backward pass included, and replays it in onnxruntime.

A CNO's tensors are small, so on a CPU torch spends most of a step between its operations.
The recording is of fixed shapes, and never leaves the process: `tracing.py` makes the model file.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from reno_ros.errors import RenoError
from reno_ros.operators.graph import Extension, make_model, open_session

Computation = Callable[..., Sequence[Tensor]]

_SAME = {"alias", "clone", "detach", "lift_fresh"}
_RESHAPING = {"_unsafe_view", "squeeze", "unsqueeze", "view"}
_CONSTANT = {"new_zeros", "ones_like", "zeros_like"}
_ELEMENTWISE = {"abs", "add", "div", "mul", "neg", "pow", "reciprocal", "relu", "sigmoid"}
_ELEMENTWISE |= {"sqrt", "sub", "tanh", "where"}
_RENAMED = {"eq": "Equal", "ge": "GreaterOrEqual", "gt": "Greater", "sgn": "Sign"}
_RENAMED |= {"clamp_min": "Max", "mm": "MatMul"} | {name: name.title() for name in _ELEMENTWISE}
# The most that a replay may differ from torch, as a share of all results' size.
_AGREEMENT = 1e-2


class Replayed:
    """Calls `function(*arguments)`, which may also read `weights`, and must be pure.

    It stays in torch on a GPU, or if it uses an operation that is not known here.
    """

    def __init__(self, function: Computation, weights: Sequence[Tensor] = ()) -> None:
        self._function, self._weights = function, list(weights)
        self._call: Computation = self._record
        self.is_replayed = False

    def __call__(self, *arguments: Tensor) -> Sequence[Tensor]:
        return self._call(*arguments)

    def _record(self, *arguments: Tensor) -> Sequence[Tensor]:
        self._call, given = self._function, [*arguments, *self._weights]
        if any(each.dtype != torch.float32 or not each.is_cpu for each in given):
            return self._function(*arguments)
        with _Recorder(given) as recorder:
            results = self._function(*arguments)
        if recorder.unknown:
            return results
        try:
            self._session = open_session(recorder.model(results))
        except RenoError:
            return results
        self._names = list(map(str, range(len(given))))
        self._views = [each.detach().numpy() for each in self._weights]
        replayed = self._replay(*arguments)
        found, expected = (torch.cat([x.reshape(-1) for x in each]) for each in (replayed, results))
        if not (found - expected).norm() <= _AGREEMENT * expected.norm():
            return results
        self._call, self.is_replayed = self._replay, True
        return replayed

    def _replay(self, *arguments: Tensor) -> Sequence[Tensor]:
        arrays = [*(each.numpy() for each in arguments), *self._views]
        feed = dict(zip(self._names, arrays, strict=True))
        return list(map(torch.from_numpy, self._session.run(None, feed)))


class _Recorder(TorchDispatchMode):
    """Writes an ONNX node for each of torch's operations that depends on the given tensors."""

    def __init__(self, given: Sequence[Tensor]) -> None:
        super().__init__()
        self.unknown: set[str] = set()
        self._given, self._graph = given, Extension(make_model([], [], {}, {}))
        self._names = {_place(each): str(index) for index, each in enumerate(given)}
        self._unexpanded: dict[str, str] = {}
        self._alive: list[Any] = []  # So that no place in memory is used twice.

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or torch would import its compiler, which takes a second.

    def model(self, results: Sequence[Tensor]) -> Any:
        """Return the graph from the given tensors to these."""
        ends = [self._add("Identity", each) for each in results]
        model = self._graph.model({}, {})
        model.graph.input.extend(
            helper.make_tensor_value_info(str(index), TensorProto.FLOAT, each.shape)
            for index, each in enumerate(self._given)
        )
        model.graph.output.extend(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ends
        )
        return model

    def __torch_dispatch__(
        self, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        result, kind = function(*arguments, **(keywords or {})), function.overloadpacket.__name__
        tensors = [each for each in tree_leaves(arguments) if isinstance(each, Tensor)]
        self._alive += [tensors, result]
        if kind in _CONSTANT or not any(_place(each) in self._names for each in tensors):
            return result
        is_plain = set(keywords or ()) <= {"memory_format"}
        names = self._translated(kind, result, *arguments) if is_plain else None
        if names is None:
            self.unknown.add(kind)
        else:
            for each, name in zip(tree_leaves(result), tree_leaves(names), strict=True):
                self._names[_place(each)] = name
        return result

    def _add(self, kind: str, *operands: Any, **options: Any) -> str:
        def named(operand: Any) -> Any:
            if not isinstance(operand, Tensor):
                return operand
            name = self._names.get(_place(operand))
            if name is None:
                return operand.detach().numpy()
            # A product broadcasts by itself, and so needs no copies.
            return self._unexpanded.get(name, name) if kind == "MatMul" else name

        return self._graph.add(kind, *map(named, operands), **options)

    def _translated(self, kind: str, result: Any, first: Any, *rest: Any) -> Any:
        """Return the name of each result, or None for an operation that is not known."""
        add = self._add

        def shaped(name: Any, like: Tensor) -> str:
            return add("Reshape", name, list(like.shape))

        if kind in _RENAMED:
            return add(_RENAMED[kind], first, *rest)
        if kind in _SAME:
            return self._names[_place(first)]
        if kind in _RESHAPING:
            return shaped(first, result)
        match kind, rest:
            case "bmm", (second,):
                return add("MatMul", first, second)
            case "addmm", (left, right):
                return add("Add", first, add("MatMul", left, right))
            case "rsub", (other,):
                return add("Sub", other, first)
            case "tanh_backward", (value,):
                return add("Mul", first, add("Sub", 1.0, add("Mul", value, value)))
            case "masked_fill" | "masked_fill_", (mask, value):
                return add("Where", mask, value, first)
            case "expand", _:
                name = add("Expand", first, list(result.shape))
                if first.ndim == 2 and first.shape == result.shape[1:]:
                    self._unexpanded[name] = self._names[_place(first)]
                return name
            case "t" | "transpose", _:
                order, (one, other) = list(range(first.ndim)), rest or (0, -1)
                order[one], order[other] = order[other], order[one]
                return self._transposed(first, order)
            case "permute", (order,):
                return self._transposed(first, [each % first.ndim for each in order])
            case "sum", _:
                axes = list(rest[0] if rest else range(first.ndim))
                return shaped(add("ReduceSum", first, axes), result)
            case "linalg_vector_norm", (2, axes, *_):
                return shaped(add("ReduceL2", first, axes=list(axes)), result)
            case "cat", _:
                return add("Concat", *first, axis=rest[0] if rest else 0)
            case "stack", _:
                axis = rest[0] if rest else 0
                return add("Concat", *(add("Unsqueeze", each, [axis]) for each in first), axis=axis)
            case "slice", (axis, start, stop):
                return add("Slice", first, [start], [stop], [axis])
            case "slice_backward", (shape, axis, start, _, 1):
                before = np.eye(len(shape), dtype=int)[axis] * start
                return add("Pad", first, [*before, *(np.subtract(shape, first.shape) - before)])
            case "unbind", _:
                axis = rest[0] if rest else 0
                parts = [add("Slice", first, [i], [i + 1], [axis]) for i in range(len(result))]
                return [shaped(part, result[0]) for part in parts]
            case "constant_pad_nd", (sides, *value) if not any(value):
                sides = [*sides, *[0] * (2 * first.ndim - len(sides))]
                return add("Pad", first, [*sides[-2::-2], *sides[::-2]])
        return None

    def _transposed(self, values: Tensor, order: list[int]) -> str:
        name = self._add("Transpose", values, perm=order)
        matrix = self._unexpanded.get(self._names[_place(values)])
        if matrix and order == [0, 2, 1]:
            self._unexpanded[name] = self._add("Transpose", matrix)
        return name


def _place(values: Tensor) -> tuple[Any, ...]:
    """Identify a value. autograd hands back saved tensors as new objects on the same memory."""
    return values.data_ptr(), tuple(values.shape), values.stride()
