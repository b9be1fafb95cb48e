"""Adds what the checks need to measure to a graph's own run, which is cheaper than numpy calls."""

import numpy as np
import onnx

from reno_ros.operators.axes import analysis_matrix, synthesis_matrix
from reno_ros.operators.graph import ERROR, INPUT, OUTPUT, Extension, has_estimate, input_shapes
from reno_ros.operators.signature import Signature

# A channel whose mean is more deviations than this from zero is centred first, to keep its digits.
_LARGE_OFFSET = 10.0


def with_statistics(model: onnx.ModelProto, signature: Signature) -> onnx.ModelProto:
    """Return the graph with a second output, which has a row for each sample.

    The row holds the input channels' least values, their greatest values, and their RMS outside
    the band in deviations. Then come the output channels' least values, greatest values and sums,
    and last the estimated error, if there is one. A sum or an RMS is not finite if any value
    in it is not.
    """
    geometry, channels, graph = signature.geometry, signature.inputs, Extension(model)
    add, count = graph.add, len(geometry.axes)
    over_grid = {"axes": list(range(2, 2 + count)), "keepdims": 0}
    means, deviations = np.reshape(
        [[each.mean for each in channels], [each.deviation for each in channels]],
        (2, -1, *[1] * count),
    )
    inputs = add("Sub", INPUT, means) if (abs(means) > _LARGE_OFFSET * deviations).any() else INPUT

    inside, weights = inputs, np.ones(())
    sizes = list(enumerate(zip(geometry.axes, geometry.input_modes, geometry.grid, strict=True)))
    narrower = [(index, size) for index, size in sizes if size[1] < size[2]]
    for index, (axis, modes, points) in reversed(narrower):
        inside = along_axis(graph, inside, index - count, analysis_matrix(axis, points, modes))
    for index, (axis, modes, points) in narrower:
        inside = along_axis(graph, inside, index - count, synthesis_matrix(axis, modes, points))
    for _, (axis, _, points) in sizes:
        weights = np.multiply.outer(weights, axis.weights(points))
    outside = add("Mul", add("Sub", inputs, inside), np.sqrt(weights) / deviations)
    estimate = [add("Reshape", ERROR, [0, 1])] if has_estimate(model) else []
    row = add(
        "Concat",
        add("ReduceMin", INPUT, **over_grid),
        add("ReduceMax", INPUT, **over_grid),
        add("ReduceL2", outside, **over_grid),
        add("ReduceMin", OUTPUT, **over_grid),
        add("ReduceMax", OUTPUT, **over_grid),
        add("ReduceSum", OUTPUT, over_grid["axes"], keepdims=0),
        *estimate,
        axis=1,
    )
    columns = 3 * (len(channels) + len(signature.outputs)) + len(estimate)
    return graph.model(input_shapes(signature), {OUTPUT: signature.output_shape, row: (columns,)})


def along_axis(graph: Extension, values: str, dimension: int, matrix: np.ndarray) -> str:
    """Add nodes that apply an (old, new) matrix to a grid's dimension, counted from the end."""
    add = graph.add
    if dimension == -1:
        return add("MatMul", values, matrix)
    if dimension == -2:
        return add("MatMul", matrix.T, values)
    swap = {"perm": [0, 1, 4, 3, 2]}
    return add("Transpose", add("MatMul", add("Transpose", values, **swap), matrix), **swap)
