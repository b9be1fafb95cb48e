"""The ONNX graphs that an operator may be: their names, their operations and their sessions."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime

from reno_ros.errors import RenoError
from reno_ros.operators.signature import Signature

# Pinned, so that a file written with a new onnx still loads in onnxruntime 1.18.
OPSET, IR_VERSION = 17, 8
INPUT, PARAMETERS, OUTPUT, ERROR = "input", "parameters", "output", "error"
SYNTHESIS, ANALYSIS = "synthesis", "analysis"

POINTWISE = frozenset({"Clip", "Exp", "LeakyRelu", "Log", "Relu", "Sigmoid", "Softplus", "Tanh"})
REARRANGING = frozenset({"Concat", "Pad", "Reshape", "Slice", "Transpose"})
OPERATIONS = POINTWISE | REARRANGING | {"Add", "Div", "MatMul", "Mul", "ReduceL2", "Sub"}
MAX_NODES = 10_000
# Values that one sample may make in the whole graph: 1 GB if none were ever freed.
MAX_GRAPH_VALUES = 1 << 28

Shapes = Mapping[str, Sequence[int]]


class GridMatrix(NamedTuple):
    """A constant that leads onto (synthesis) or off (analysis) one axis of an activation's grid."""

    role: str
    layer: int
    axis: int
    serial: int

    @property
    def name(self) -> str:
        """The constant's name in the graph."""
        return "/".join(map(str, self))

    @classmethod
    def named(cls, name: str) -> "GridMatrix | None":
        """Read a constant's name. Return None if it is not a grid matrix."""
        role, *numbers = name.split("/")
        if role in (SYNTHESIS, ANALYSIS) and len(numbers) == 3 and all(map(str.isdecimal, numbers)):
            return cls(role, *map(int, numbers))
        return None


def input_shapes(signature: Signature) -> dict[str, tuple[int, ...]]:
    """Return one sample's shape in each of the graph's inputs."""
    shapes = {INPUT: (len(signature.inputs), *signature.geometry.grid)}
    return shapes | {PARAMETERS: (len(signature.parameters),)} if signature.parameters else shapes


def make_model(
    nodes: Sequence[onnx.NodeProto],
    constants: Sequence[onnx.TensorProto],
    inputs: Shapes,
    outputs: Shapes,
) -> onnx.ModelProto:
    """Build a model. `inputs` and `outputs` give one sample's shape; the batch is dynamic."""
    ends = [
        [
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
            for name, shape in shapes.items()
        ]
        for shapes in (inputs, outputs)
    ]
    return onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "operator", ends[0], ends[1], constants),
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="reno_ros",
    )


class Extension:
    """A graph's nodes and constants, to which more are added."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._nodes, self._constants = list(model.graph.node), list(model.graph.initializer)

    def add(self, kind: str, *operands: Any, **options: Any) -> str:
        """Add a node, and name its result. An operand is a name, a list of indices, or numbers."""
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                array = np.asarray(operand, np.int64 if isinstance(operand, list) else np.float32)
                operand = f"added/w{len(self._constants)}"
                self._constants.append(onnx.numpy_helper.from_array(array, operand))
            names.append(operand)
        result = f"added/{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(kind, names, [result], **options))
        return result

    def model(self, inputs: Shapes, outputs: Shapes) -> onnx.ModelProto:
        """Return the extended graph."""
        return make_model(self._nodes, self._constants, inputs, outputs)


def has_estimate(model: onnx.ModelProto) -> bool:
    """Whether the graph estimates its own error, as its second output."""
    return any(end.name == ERROR for end in model.graph.output)


def ending_at(model: onnx.ModelProto, tensor: str = OUTPUT) -> onnx.ModelProto:
    """Return the part of the graph that computes one tensor: by default, the operator alone."""
    graph, needed, nodes = model.graph, {tensor}, []
    for node in reversed(graph.node):
        if node.output[0] in needed:
            needed.update(node.input)
            nodes.append(node)
    part = make_model(nodes[::-1], [c for c in graph.initializer if c.name in needed], {}, {})
    unshaped = onnx.helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, None)
    part.graph.input.extend(graph.input)
    part.graph.output.append(next((end for end in graph.output if end.name == tensor), unshaped))
    return part


def require_plain(model: onnx.ModelProto) -> None:
    """Raise unless the graph is self-contained arithmetic, which opens no file or library."""
    graph = model.graph
    if model.functions or model.training_info or graph.sparse_initializer:
        raise RenoError("the graph has functions, training steps or sparse constants")
    if any(c.external_data or c.data_location != c.DEFAULT for c in graph.initializer):
        raise RenoError("the graph refers to data in other files")
    if len(graph.node) > MAX_NODES:
        raise RenoError(f"the graph has {len(graph.node)} nodes; the limit is {MAX_NODES}")
    for node in graph.node:
        fields = {field.name for item in node.attribute for field, _ in item.ListFields()}
        if (
            node.domain
            or node.op_type not in OPERATIONS
            or fields - {"name", "type", "f", "i", "ints"}
        ):
            raise RenoError(f"the graph uses {node.op_type[:40]!r}, which cannot be certified")


def tensor_shapes(model: onnx.ModelProto, growth: int = 1) -> dict[str, tuple[int, ...]]:
    """Return every tensor's shape for a batch of one.

    Raise if the graph is too large to run. A refined graph may be `growth` times the limit in all.
    """
    single = onnx.ModelProto()
    single.CopyFrom(model)
    del single.graph.value_info[:]
    for end in (*single.graph.input, *single.graph.output):
        end.type.tensor_type.shape.dim[0].dim_value = 1
    graph = onnx.shape_inference.infer_shapes(single, check_type=True, strict_mode=True).graph
    shapes = {
        item.name: tuple(size.dim_value for size in item.type.tensor_type.shape.dim)
        for item in (*graph.input, *graph.value_info, *graph.output)
    }
    sizes = [math.prod(shapes.get(node.output[0]) or [0]) for node in graph.node]
    if min(sizes) < 1 or max(*sizes, sum(sizes) / growth) > MAX_GRAPH_VALUES:
        raise RenoError(
            f"the graph's tensors must have fixed sizes, {MAX_GRAPH_VALUES} values in all"
        )
    return shapes | {constant.name: tuple(constant.dims) for constant in graph.initializer}


def open_session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """Start a CPU session that runs on the thread that calls it."""
    onnxruntime.disable_telemetry_events()  # In case the caller imported it before this package.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    # The memory pattern reuses buffers anyway, and does so better without this pass.
    options.enable_mem_reuse = False
    options.log_severity_level = 4  # Errors arrive as exceptions.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        return onnxruntime.InferenceSession(
            _with_fast_norms(_sharing_constants(model)).SerializeToString(),
            options,
            providers=["CPUExecutionProvider"],
            enable_fallback=False,
        )
    except Exception as error:  # onnxruntime's errors have no base of their own.
        raise RenoError(f"onnxruntime refuses the graph: {error!s:.300}") from error


def _sharing_constants(model: onnx.ModelProto) -> onnx.ModelProto:
    """Keep one of each equal constant. Less then fills the cache, and equal nodes run only once.

    The file keeps them apart, so that each layer can be refined alone.
    """
    shared = onnx.ModelProto()
    shared.CopyFrom(model)
    firsts: dict[tuple[Any, ...], str] = {}
    names = {
        each.name: firsts.setdefault((each.data_type, *each.dims, each.raw_data), each.name)
        for each in model.graph.initializer
        if each.raw_data
    }
    for node in shared.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    return shared


def _with_fast_norms(model: onnx.ModelProto) -> onnx.ModelProto:
    """Spell out each ReduceL2, in place. onnxruntime's own does not use SIMD."""
    if any(opset.version < 13 for opset in model.opset_import):  # ReduceSum differs there.
        return model
    nodes, make = [], onnx.helper.make_node
    for node in model.graph.node:
        options = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        if node.op_type != "ReduceL2" or "axes" not in options:
            nodes.append(node)
            continue
        axes, squares, total = (f"{node.output[0]}/{part}" for part in ("axes", "squares", "sum"))
        nodes += [
            make("Constant", [], [axes], value_ints=options.pop("axes")),
            make("Mul", [node.input[0]] * 2, [squares]),
            make("ReduceSum", [squares, axes], [total], **options),
            make("Sqrt", [total], node.output),
        ]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model
