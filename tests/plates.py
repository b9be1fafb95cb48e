"""Small models of a heated plate that need no training: one of ours, and a foreign network."""

from dataclasses import asdict

import numpy as np
import onnx
from onnx import helper, numpy_helper

from reno_ros.operators.axes import Axis, analysis_matrix, synthesis_matrix
from reno_ros.operators.certificate import OperatorCertificate
from reno_ros.operators.consistency import measure_consistency
from reno_ros.operators.graph import ERROR, INPUT, OUTPUT, PARAMETERS, Extension, make_model
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.probes import Probes
from reno_ros.operators.runner import Runner
from reno_ros.operators.signature import Channel, Geometry, Signature

GRID, EXTENT, MODES = (16, 20), (2.0, 2.5), 14
# The model's estimate is the heating's RMS, and it refuses one above this.
MOST_HEATING = 0.5


def torch(rows, grid=GRID):
    """Map (rows, 2) positions, or (rows, 3) with a power, to (rows, 1, *grid) heatings."""
    x, y = (
        np.exp(-0.5 * (((np.arange(n) + 0.5) / n - rows[:, i, None]) / 0.1) ** 2)
        for i, n in enumerate(grid)
    )
    return rows[:, 2:].prod(axis=1)[:, None, None, None] * x[:, None, :, None] * y[:, None, None]


def write_plate(path):
    """Write T⁺ = blur(T + gain · heating), whose answers are exact."""
    geometry = Geometry((False, False), ("cell",) * 2, EXTENT, GRID, (MODES,) * 2, (MODES,) * 2)
    rise = Channel("rise", "K", 0.5, 1.0, -1.0, 5.0, 0.1)
    heating, gain = Channel("heating", "K", 0.1, 1.0, -4.0, 4.0, 0.1), Channel("gain", high=2.0)
    signature = Signature(geometry, (rise, heating), (rise,), (gain,))
    graph = Extension(make_model([], [], {}, {}))
    add, flat = graph.add, graph.add("Reshape", INPUT, [0, 2, -1])
    state, control = (add("MatMul", np.eye(2)[i : i + 1], flat) for i in range(2))
    field = add("Add", state, add("Mul", control, add("Reshape", PARAMETERS, [0, 1, 1])))
    decay = np.exp(-0.012 * np.arange(MODES) ** 2 - 0.02)
    x, y = (
        analysis_matrix(Axis(False), n, MODES) * decay @ synthesis_matrix(Axis(False), MODES, n)
        for n in GRID
    )
    answer = add("MatMul", x.T, add("MatMul", add("Reshape", field, [0, 1, *GRID]), y))
    size = add("ReduceL2", control, axes=[1, 2], keepdims=0)
    names = {answer: OUTPUT, add("Mul", size, np.prod(GRID) ** -0.5): ERROR}
    model = graph.model({INPUT: (2, *GRID), PARAMETERS: (1,)}, {OUTPUT: (1, *GRID), ERROR: ()})
    for node in model.graph.node:
        node.output[0] = names.get(node.output[0], node.output[0])
    inputs = np.random.default_rng(0).normal(0, 0.1, (2, 2, MODES, MODES)).astype(np.float32)
    gains = np.ones((2, 1), np.float32)
    answers = Runner(model, signature).run(geometry.input.synthesise(inputs, GRID), gains)
    probes = Probes(inputs, gains, geometry.output.analyse(answers).astype(np.float32))
    measured = asdict(measure_consistency(model, signature, probes))
    certificate = OperatorCertificate(**measured, centred=True, error_limit=MOST_HEATING)
    ModelFile(model, signature, certificate, probes).write(path)
    return str(path)


def foreign_network(shape=("batch", 1, 16, 16), opset=17, before=(), after=()):
    """Return a 3 × 3 blur and a ReLU, between extra nodes that end in `x` and start from `y`."""
    kernel = np.outer([1, 2, 1], [1, 2, 1]).reshape(1, 1, 3, 3).astype(np.float32) / 16
    nodes = [
        *(before or [helper.make_node("Identity", ["in"], ["x"])]),
        helper.make_node("Conv", ["x", "kernel"], ["blurred"], pads=[1] * 4),
        helper.make_node("Relu", ["blurred"], ["y"]),
        *(after or [helper.make_node("Identity", ["y"], ["out"])]),
    ]
    ends = [
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, shape)] for n in ("in", "out")
    ]
    graph = helper.make_graph(nodes, "net", *ends, [numpy_helper.from_array(kernel, "kernel")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
