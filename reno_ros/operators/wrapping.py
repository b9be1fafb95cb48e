"""Turns a foreign ONNX file into a graph with our names and layout, for one sample."""

import math
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.operators.foreign import STANDARD_DOMAINS, require_foreign, require_self_contained
from reno_ros.operators.frames import Shape
from reno_ros.operators.graph import INPUT, OUTPUT, PARAMETERS, tensor_shapes
from reno_ros.operators.model_file import MAX_FILE_BYTES

# A network that was exported for one batch size gets a sample that many times.
_MOST_COPIES = 256
# Past this, onnxruntime leaves a constant to be computed at each run, where our limits see it.
_MOST_FOLDED_BYTES = 64 << 20


class Wrapped(NamedTuple):
    """The graph, and the grid that its network works on."""

    graph: onnx.ModelProto
    grid: Shape


def read_foreign(path: PathLike) -> onnx.ModelProto:
    """Read an ONNX file's own bytes, and nothing that it refers to."""
    try:
        if not Path(path).is_file():
            raise RenoError("there is no such file")
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise RenoError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        content = Path(path).read_bytes()
    except OSError as error:
        raise RenoError(str(error.strerror)) from None
    try:
        model = onnx.ModelProto.FromString(content)
    except Exception as error:  # protobuf's errors differ between its back ends.
        raise RenoError(f"it is not a whole ONNX file ({error!s:.100})") from None
    if not model.graph.node:
        raise RenoError("it is not an ONNX file with a graph")
    if any(entry.key == "reno.format" for entry in model.metadata_props):
        raise RenoError("it already has a certificate: serve it as it is")
    require_self_contained(model)
    return model


def wrapped(model: onnx.ModelProto, sample: Shape, outputs: int, parameters: int) -> Wrapped:
    """Adapt a network to data whose inputs are each `sample`, (channels, *grid).

    Its channels may come first, last, or be left out if there is one. Where it fixes a grid, that
    is kept. Otherwise it works on the data's.
    """
    model = onnx.compose.add_prefix(model, "net/", rename_functions=False)
    graph, constants = model.graph, {each.name for each in model.graph.initializer}
    ends = sorted((e for e in graph.input if e.name not in constants), key=lambda e: -len(_dims(e)))
    if len(ends) != 1 + bool(parameters) or len(graph.output) != 1:
        wanted = "a field and the data's `parameters`" if parameters else "one field"
        raise RenoError(
            f"it must take {wanted} and give one field, and has the inputs "
            f"{_listed(ends)} and the outputs {_listed(list(graph.output))}"
        )
    (batch, *dims), axes = _dims(ends[0]) or [0], len(sample) - 1
    if len(dims) == axes and sample[0] == 1:
        stored = [size or points for size, points in zip(dims, sample[1:], strict=True)]
        is_last, grid = False, tuple(stored)
    elif len(dims) == axes + 1 and sample[0] in (dims[0] or sample[0], dims[-1]):
        is_last = dims[0] != sample[0] == dims[-1]
        known = (*sample[1:], sample[0]) if is_last else sample
        stored = [size or points for size, points in zip(dims, known, strict=True)]
        grid = tuple(stored[:-1] if is_last else stored[1:])
    else:
        raise RenoError(f"it takes {_listed(ends[:1])}, and each of the data's inputs is {sample}")
    if not 0 <= batch <= _MOST_COPIES:
        raise RenoError(f"its batch is fixed at {batch}: export it for one sample")
    edit, (result,) = _Edit(graph), graph.output
    field = edit.add("Transpose", INPUT, perm=[0, *range(2, axes + 2), 1]) if is_last else INPUT
    edit.feed(ends[0], field, stored, batch)
    shapes = {INPUT: (sample[0], *grid)}
    if parameters:
        edit.feed(ends[1], PARAMETERS, [parameters] * (len(_dims(ends[1])) > 1), batch)
        shapes[PARAMETERS] = (parameters,)
    edit.nodes += graph.node
    answer = edit.add("Gather", edit.add("Cast", result.name, to=onnx.TensorProto.FLOAT), [0])
    found = tensor_shapes(_folded(edit.model(model, shapes, answer, None)))[answer][1:]
    turned = found == (*grid, outputs) and (is_last or found != (outputs, *grid))
    if not turned and found not in ((outputs, *grid), grid * (outputs == 1)):
        raise RenoError(
            f"for each input of {shapes[INPUT]} it gives {found}, and not the data's {outputs} "
            "output channels on the same grid"
        )
    if turned:
        answer = edit.add("Transpose", answer, perm=[0, axes + 1, *range(1, axes + 1)])
    edit.add("Reshape", answer, [1, outputs, *grid], result=OUTPUT)
    return Wrapped(_folded(edit.model(model, shapes, OUTPUT, (outputs, *grid))), grid)


class _Edit:
    """New nodes round a graph's own. Each has meant the same since opset 7."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants, self._sparse = list(graph.initializer), list(graph.sparse_initializer)

    def add(
        self, kind: str, *operands: str | list[int], result: str = "", **options: object
    ) -> str:
        names = []
        for operand in operands:
            if isinstance(operand, list):
                name = f"wrap/w{len(self._constants)}"
                self._constants.append(numpy_helper.from_array(np.array(operand, np.int64), name))
            names.append(name if isinstance(operand, list) else operand)
        result = result or f"wrap/{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [result], **options))  # type: ignore[arg-type]
        return result

    def feed(self, end: onnx.ValueInfoProto, name: str, shape: list[int], batch: int) -> None:
        name = self.add("Reshape", name, [1, *shape])
        if batch > 1:
            name = self.add("Tile", name, [batch] + [1] * len(shape))
        self.add("Cast", name, result=end.name, to=end.type.tensor_type.elem_type)

    def model(
        self, old: onnx.ModelProto, inputs: dict[str, Shape], output: str, shape: Shape | None
    ) -> onnx.ModelProto:
        def end(name: str, shape: Shape | None) -> onnx.ValueInfoProto:
            sizes = None if shape is None else [1, *shape]
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, sizes)

        ends = [end(*each) for each in inputs.items()], [end(output, shape)]
        graph = helper.make_graph(self.nodes, "imported", *ends, self._constants)
        graph.sparse_initializer.extend(self._sparse)
        options = {"opset_imports": old.opset_import, "functions": old.functions}
        return helper.make_model(graph, ir_version=max(old.ir_version, 4), **options)


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """Have onnxruntime inline functions, and work out all that depends only on shapes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    limit = "optimization.constant_folding_max_output_size_in_bytes"
    options.add_session_config_entry(limit, str(_MOST_FOLDED_BYTES))
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(path := Path(folder) / "folded.onnx")
        try:
            providers = ["CPUExecutionProvider"]
            onnxruntime.InferenceSession(model.SerializeToString(), options, providers=providers)
        except Exception as error:  # onnxruntime's errors have no base of their own.
            raise RenoError(f"onnxruntime refuses the graph: {error!s:.300}") from error
        folded = onnx.ModelProto.FromString(path.read_bytes())
    standard = [each for each in folded.opset_import if each.domain in STANDARD_DOMAINS]
    del folded.opset_import[:], folded.functions[:], folded.graph.value_info[:]
    folded.opset_import.extend(standard)
    for node in folded.graph.node:  # An exporter's notes may hold paths and source code.
        node.ClearField("doc_string")
        node.ClearField("metadata_props")
    require_foreign(folded)
    if sum(math.prod(each.dims) for each in folded.graph.initializer) > MAX_FILE_BYTES // 4:
        raise RenoError(f"its constants pass the limit of {MAX_FILE_BYTES >> 20} MB")
    return folded


def _dims(end: onnx.ValueInfoProto) -> list[int]:
    """Return a tensor's sizes, with 0 for those that are free."""
    return [max(size.dim_value, 0) for size in end.type.tensor_type.shape.dim]


def _listed(ends: list[onnx.ValueInfoProto]) -> str:
    shapes = (", ".join(str(size or "any") for size in _dims(end)) for end in ends)
    return " and ".join(f"({shape})" for shape in shapes)[:200] or "none"
