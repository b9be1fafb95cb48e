"""A graph's activation layers: finding them, and moving them onto finer grids.

A layer is synthesis matrices, pointwise operations, then analysis matrices. On an ever finer grid
it tends to the continuous layer U, so refining it shows its aliasing error U − T u T*.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper

from reno_ros.operators.axes import Axis
from reno_ros.operators.graph import POINTWISE, SYNTHESIS, GridMatrix, tensor_shapes
from reno_ros.operators.signature import Geometry

# By the number of axes: how many times more points a refined grid has on each. From the usual
# 1.5 points a mode, 6 gives 9.
REFINEMENT = {1: 6, 2: 6, 3: 3}
MAX_REFINED_POINTS = 8192
# In points a mode. Below this, even a product aliases into the band.
LEAST_OVERSAMPLING = 1.5


@dataclass(frozen=True)
class Layers:
    """What a walk over the graph finds. `outputs` names each layer's resulting coefficients."""

    outputs: dict[int, str]
    products_only: bool
    not_oversampled: int


def find_layers(model: onnx.ModelProto, geometry: Geometry) -> Layers:
    """Follow each tensor onto and off the grids, and account for every nonlinearity."""
    shapes = tensor_shapes(model)
    # For each tensor that depends on the input: the axes along which it is oversampled.
    on_grid: dict[str, frozenset[int]] = {end.name: frozenset() for end in model.graph.input}
    outputs, products_only, not_oversampled = {}, True, 0
    for node in model.graph.node:
        varying = [name for name in node.input if name in on_grid]
        if not varying:
            continue
        axes = frozenset().union(*(on_grid[name] for name in varying))
        for matrix in filter(None, map(GridMatrix.named, node.input)):
            modes, points = sorted(shapes[matrix.name])
            if matrix.role != SYNTHESIS:
                axes -= {matrix.axis}
                outputs[matrix.layer] = node.output[0]
            elif points >= LEAST_OVERSAMPLING * modes:
                axes |= {matrix.axis}
        on_grid[node.output[0]] = axes
        # A norm or a parameter is one number a sample, and no function of position.
        fields = [name for name in varying if len(shapes[name]) > 2 and shapes[name][-1] > 1]
        is_product = node.op_type in ("Mul", "MatMul") and len(fields) == 2
        is_other = bool(fields) and (
            node.op_type in POINTWISE or (node.op_type == "Div" and node.input[1] in fields)
        )
        products_only &= not is_other
        if is_product or is_other:
            not_oversampled += any(len(on_grid[name]) < len(geometry.axes) for name in fields)
    return Layers(outputs, products_only, not_oversampled)


def refined(model: onnx.ModelProto, geometry: Geometry, layers: Collection[int]) -> onnx.ModelProto:
    """Return the same operator, with these layers' activations on finer grids."""
    finer = onnx.ModelProto()
    finer.CopyFrom(model)
    on_the_left = {node.input[0] for node in model.graph.node}
    for constant in finer.graph.initializer:
        matrix = GridMatrix.named(constant.name)
        if matrix is None or matrix.layer not in layers:
            continue
        # The grid's dimension goes last, and back again afterwards.
        turn = (constant.name in on_the_left) == (matrix.role == SYNTHESIS)
        values = numpy_helper.to_array(constant).astype(float)
        rows = values.T if turn else values
        axis, points = Axis(geometry.periodic[matrix.axis]), rows.shape[1]
        more = min(points * REFINEMENT[len(geometry.axes)], MAX_REFINED_POINTS)
        rows = axis.synthesise(axis.analyse(rows, axis.capacity(points)), more)
        if matrix.role != SYNTHESIS:
            rows *= points / more  # Analysis holds the quadrature's weights.
        values = (rows.T if turn else rows).astype(np.float32)
        constant.CopyFrom(numpy_helper.from_array(values, constant.name))
    return finer
