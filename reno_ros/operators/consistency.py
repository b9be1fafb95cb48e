"""Measures how far a graph is from a representation-equivalent operator."""

from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from reno_ros.operators.axes import Axis
from reno_ros.operators.certificate import Consistency
from reno_ros.operators.fields import Reals
from reno_ros.operators.foreign import ForeignRunner
from reno_ros.operators.frames import Frame
from reno_ros.operators.graph import ending_at, tensor_shapes
from reno_ros.operators.layers import find_layers, refined
from reno_ros.operators.probes import Probes, discrepancy
from reno_ros.operators.resampler import Resampler
from reno_ros.operators.runner import Runner
from reno_ros.operators.signature import LARGEST, Signature

# Irrational, so that no grid in the graph maps onto itself.
_SHIFT = (5**0.5 - 1) / 2
# In standard deviations. The answer must ignore this, since it lies outside the band.
_ROUGHNESS = 0.05
# Above what refinement multiplies a grid's points by, with any number of axes.
_REFINED_GROWTH = 64
# An eighth of a bounded axis, at each end, holds what a shift mirrors at the wall.
_RIM = 8


def measure_consistency(
    model: onnx.ModelProto, signature: Signature, probes: Probes
) -> Consistency:
    """Measure every error from the graph itself: the input lift and the head are part of it."""
    model, geometry, parameters = ending_at(model), signature.geometry, probes.parameters
    runner, layers = Runner(model, signature), find_layers(model, geometry)
    inputs = geometry.input.synthesise(probes.inputs, geometry.grid)
    answers = runner.run(inputs, parameters)
    finer = refined(model, geometry, layers.outputs)
    tensor_shapes(finer, _REFINED_GROWTH)  # Raises if it is too large to run.
    errors = {
        "cross_grid": _cross_grid_error(runner, probes, answers),
        "refinement": discrepancy(
            answers, _singly(finer, signature, inputs, parameters), signature
        ),
        "shift": _shift_error(runner, probes, answers),
        "export": export_error(runner, probes),
        "rounding": _rounding_error(model, signature, inputs, parameters, answers),
    }
    each = []
    for layer, tensor in layers.outputs.items():
        part = ending_at(model, tensor)
        coarse, fine = (
            _singly(graph, signature, inputs, parameters).astype(float)
            for graph in (part, refined(part, geometry, [layer]))
        )
        each.append(np.linalg.norm(coarse - fine) / max(float(np.linalg.norm(fine)), 1 / LARGEST))
    finite: dict[str, Any] = {name: min(error, LARGEST) for name, error in errors.items()}
    return Consistency(
        layers=tuple(np.fmin(each, LARGEST)),
        products_only=layers.products_only,
        not_oversampled=layers.not_oversampled,
        **finite,
    )


def measure_imported(model: onnx.ModelProto, signature: Signature, probes: Probes) -> Consistency:
    """Measure what can be of a network whose layers cannot be refined."""
    geometry, runner = signature.geometry, ForeignRunner(model, signature)
    inputs = geometry.input.synthesise(probes.inputs, geometry.grid).astype(np.float32)
    answers = runner.run(inputs, probes.parameters)
    nudged = runner.run(np.nextafter(inputs, np.inf), probes.parameters)
    errors = {
        "cross_grid": _cross_grid_error(runner, probes, answers),
        "shift": max(_shift_error(runner, probes, answers), _ripple(runner, probes)),
        "export": export_error(runner, probes),
        "rounding": discrepancy(nudged, answers, signature),
    }
    finite: dict[str, Any] = {name: min(error, LARGEST) for name, error in errors.items()}
    return Consistency(products_only=False, **finite)


def export_error(runner: Runner, probes: Probes) -> float:
    """Compare the graph's answers with those that torch gave."""
    geometry = runner.signature.geometry
    answers = runner.run(geometry.input.synthesise(probes.inputs, geometry.grid), probes.parameters)
    expected = geometry.output.synthesise(probes.outputs, geometry.grid)
    return discrepancy(answers, expected, runner.signature)


def _rounding_error(
    model: onnx.ModelProto, signature: Signature, inputs: Reals, parameters: Reals, answers: Reals
) -> float:
    """Move every number by its last bit. That shows the rounding, and changes no aliasing."""
    rng, moved = np.random.default_rng(0), onnx.ModelProto()

    def nudged(values: Reals) -> Reals:
        singles = np.asarray(values, np.float32)
        signs = rng.choice(np.array([-1, 1], np.float32), singles.shape) * (singles != 0)
        return np.asarray(singles + signs * np.spacing(singles))

    moved.CopyFrom(model)
    for constant in moved.graph.initializer:
        if constant.data_type == constant.FLOAT:
            values = nudged(numpy_helper.to_array(constant))
            constant.CopyFrom(numpy_helper.from_array(values, constant.name))
    return discrepancy(Runner(moved, signature).run(nudged(inputs), parameters), answers, signature)


def _cross_grid_error(runner: Runner, probes: Probes, answers: Reals) -> float:
    """Ask on the coarsest grid that resolves the bands, and on finer ones of either centring."""
    signature, geometry = runner.signature, runner.signature.geometry
    widest = list(map(max, geometry.input_modes, geometry.output_modes))
    errors = []
    for centring, scale in ("cell", 1), ("node", 1), ("cell", 3), ("node", 2):
        axes = tuple(Axis(periodic, centring) for periodic in geometry.periodic)
        grid = tuple(
            scale * modes + axis.has_ends for modes, axis in zip(widest, axes, strict=True)
        )
        inputs = Frame(axes, geometry.input_modes).synthesise(probes.inputs, grid)
        resampler = Resampler(signature, axes, grid, grid)
        given = resampler.to_own_grid(inputs.astype(np.float32))[0]
        there, _ = resampler.from_own_grid(runner.run(given, probes.parameters))
        back = geometry.output.synthesise(
            Frame(axes, geometry.output_modes).analyse(there), geometry.grid
        )
        errors.append(discrepancy(back, answers, signature))
    inputs = geometry.input.synthesise(probes.inputs, geometry.grid)
    noise = np.random.default_rng(0).standard_normal(inputs.shape)
    for channel, each in zip(signature.inputs, noise.swapaxes(0, 1), strict=True):
        each *= _ROUGHNESS * channel.deviation
    rough = runner.run(inputs + noise - geometry.input.project(noise), probes.parameters)
    return max(*errors, discrepancy(rough, answers, signature))


def _shift_error(runner: Runner, probes: Probes, answers: Reals) -> float:
    geometry = runner.signature.geometry
    if not any(geometry.periodic):
        return 0.0
    offsets = [_SHIFT * (axis + 1) for axis in range(len(geometry.axes))]
    inputs = geometry.input.synthesise(geometry.input.shift(probes.inputs, offsets), geometry.grid)
    moved = geometry.output.shift(geometry.output.analyse(answers), offsets)
    expected = geometry.output.synthesise(moved, geometry.grid)
    return discrepancy(runner.run(inputs, probes.parameters), expected, runner.signature)


def _ripple(runner: Runner, probes: Probes) -> float:
    """Move the input each way by part of a cell along the bounded axes, and the answers back.

    Moving towards a wall changes a true answer smoothly, which the mean of the two cancels.
    What is left depends on where the cells lie. The rim is left out, and so is the input's top
    octave, which a bounded axis cannot shift.
    """
    geometry = runner.signature.geometry
    if all(geometry.periodic):
        return 0.0
    sizes = list(zip(geometry.periodic, geometry.grid, strict=True))

    def moved(frame: Frame, values: Reals, cells: float) -> Reals:
        for (axis, modes), (periodic, count) in zip(frame, sizes, strict=True):
            points = axis.points(count) - (0 if periodic else cells / count)
            values = np.moveaxis(values, 2, -1) @ axis.modes_at(points, modes)
        return values

    lower: Any = (..., *(slice((modes + 1) // 2) for modes in geometry.input_modes))
    smooth = np.zeros(probes.inputs.shape)
    smooth[lower] = probes.inputs[lower]
    answers = runner.run(moved(geometry.input, smooth, 0), probes.parameters)
    mean = np.zeros(answers.shape)
    for cells in _SHIFT, -_SHIFT:
        found = runner.run(moved(geometry.input, smooth, cells), probes.parameters)
        mean += moved(geometry.output, geometry.output.analyse(found), -cells) / 2
    rims = [0 if periodic else count // _RIM for periodic, count in sizes]
    inner: Any = (..., *(slice(rim, -rim or None) for rim in rims))
    return discrepancy(mean[inner], answers[inner], runner.signature)


def _singly(
    model: onnx.ModelProto, signature: Signature, inputs: Reals, parameters: Reals
) -> Reals:
    """Run one sample at a time, since a refined graph's tensors are large."""
    runner = Runner(model, signature)
    return np.concatenate(
        [runner.run(x[None], p[None]) for x, p in zip(inputs, parameters, strict=True)]
    )
