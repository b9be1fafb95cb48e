"""Networks that were exported elsewhere: what they may hold, and how they are run."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles
from reno_ros.operators.graph import MAX_NODES, OPERATIONS
from reno_ros.operators.runner import Runner

# Each is a function of its operands alone, and ends: no loop, no random draw and no text.
FOREIGN_OPERATIONS = OPERATIONS | frozenset(
    """
    Abs Acos Acosh And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Cast
    CastLike Ceil Celu Clip Conv ConvTranspose Cos Cosh CumSum DFT DepthToSpace Einsum Elu Equal Erf
    Exp Expand Flatten Floor Gather GatherElements GatherND Gelu Gemm GlobalAveragePool
    GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization HardSigmoid HardSwish
    Identity InstanceNormalization LRN LayerNormalization Less LessOrEqual Log LogSoftmax
    LpNormalization LpPool Max MaxPool MaxUnpool Mean Min Mish Mod Neg Not Or PRelu Pow
    RMSNormalization Reciprocal ReduceL1 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare Resize Round ScatterElements ScatterND Selu Sign Sin Sinh Softmax
    Softsign SpaceToDepth Split Sqrt Squeeze Sum Swish Tan ThresholdedRelu Tile Trilu Unsqueeze
    Upsample Where
    """.split()  # noqa: SIM905
)
STANDARD_DOMAINS = ("", "ai.onnx")
_PLAIN_ATTRIBUTES = {"name", "type", "f", "i", "s", "ints", "floats", "strings", "doc_string"}


def require_self_contained(model: onnx.ModelProto) -> None:
    """Raise if any tensor, however deep, lies in another file, or any node needs a library."""
    own = {(function.domain, function.name) for function in model.functions}
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto):
            if part.external_data or part.data_location != part.DEFAULT:
                raise RenoError(
                    "the graph refers to data in other files, which are never read: "
                    "export it as one file (in torch, with external_data=False)"
                )
        elif isinstance(part, onnx.NodeProto):
            if part.domain not in STANDARD_DOMAINS and (part.domain, part.op_type) not in own:
                name = f"{part.domain}.{part.op_type}"
                raise RenoError(f"the graph uses {name[:60]!r}, which is not standard ONNX")
            if part.op_type in ("Loop", "Scan", "SequenceMap"):
                raise RenoError(f"the graph uses {part.op_type!r}, which may never end")


def require_foreign(model: onnx.ModelProto) -> None:
    """Raise unless the graph is self-contained arithmetic, as `require_plain` does for our own."""
    require_self_contained(model)
    graph = model.graph
    if model.functions or model.training_info or graph.sparse_initializer:
        raise RenoError("the graph has functions, training steps or sparse constants")
    if len(graph.node) > MAX_NODES:
        raise RenoError(f"the graph has {len(graph.node)} nodes; the limit is {MAX_NODES}")
    for node in graph.node:
        fields = {field.name for item in node.attribute for field, _ in item.ListFields()}
        if node.op_type not in FOREIGN_OPERATIONS or fields - _PLAIN_ATTRIBUTES:
            raise RenoError(f"the graph uses {node.op_type[:40]!r}, which cannot be imported")


class ForeignRunner(Runner):
    """Runs one sample at a time, so that no sample can reach another's answer.

    The second result holds the rows of `sample_statistics.py`. The band fills the graph's grid, so
    nothing lies outside it.
    """

    def run_all(self, inputs: NDArray[Any], parameters: NDArray[Any]) -> list[Singles]:
        answers = np.empty((len(inputs), *self.signature.output_shape), np.float32)
        for row in range(len(inputs)):
            answers[row] = super().run_all(inputs[row, None], parameters[row, None])[0]
        given, found = (each.reshape(*each.shape[:2], -1) for each in (inputs, answers))
        with np.errstate(all="ignore"):
            columns = [given.min(axis=2), given.max(axis=2), np.zeros(given.shape[:2])]
            columns += [found.min(axis=2), found.max(axis=2), found.sum(axis=2)]
        return [answers, np.concatenate(columns, axis=1, dtype=np.float32)]


def _parts(message: Any) -> Iterator[Any]:
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(item)
