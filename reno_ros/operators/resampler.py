"""The exact resampling between a request's grids and the graph's own."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.operators.axes import Axis
from reno_ros.operators.fields import Singles
from reno_ros.operators.frames import Frame, Shape
from reno_ros.operators.signature import Signature

MAX_AXIS_POINTS = 1 << 20
# In one sample, over its channels: a 4096² field.
MAX_SAMPLE_VALUES = 1 << 24


class Resampler:
    """Carries inputs from the grid `source` to the graph, and its answers to the grid `target`."""

    def __init__(
        self, signature: Signature, axes: tuple[Axis, ...], source: Shape, target: Shape
    ) -> None:
        self.source, self.answer_shape = source, (len(signature.outputs), *target)
        self.values = max(len(signature.inputs) * math.prod(source), math.prod(self.answer_shape))
        if self.values > MAX_SAMPLE_VALUES or max(*source, *target) > MAX_AXIS_POINTS:
            raise RenoError(
                f"the grids {source} and {target} pass the limit of {MAX_SAMPLE_VALUES} values "
                f"a sample, or {MAX_AXIS_POINTS} points an axis"
            )
        self._geometry = geometry = signature.geometry
        self._input, self._output = (
            Frame(axes, m) for m in (geometry.input_modes, geometry.output_modes)
        )
        self._own_source = (axes, source) == (geometry.axes, geometry.grid)
        self._own_target = (axes, target) == (geometry.axes, geometry.grid)
        self._given = self._input.on(source)
        # A camera's frame costs more to fill than the graph does to run, unless in float32.
        self._dtype = np.float32 if len(target) > 1 else float
        self._asked = self._output.on(target, self._dtype)
        self._own_input = geometry.input.on(geometry.grid)
        self._own_output = geometry.output.on(geometry.grid, self._dtype)
        # Each mode's share in the loss: 1 where the asked grid cannot hold it.
        held = self._output.narrowed(Frame.of_grid(axes, target).modes).modes
        self._unheld = np.ones(geometry.output_modes)
        self._unheld[tuple(map(slice, held))] = 0
        self._loses_modes = held != geometry.output_modes
        self._input_deviations = np.array([channel.deviation for channel in signature.inputs])
        self._deviations = np.array([channel.deviation for channel in signature.outputs])

    def to_own_grid(self, inputs: Singles) -> tuple[Singles, Floats | None]:
        """Resample inputs. Also return their statistics, unless the graph sees them unchanged."""
        if self._own_source:
            return inputs, None
        # A sample that is not finite spoils only itself, and its statistics show it.
        with np.errstate(all="ignore"):
            doubles, grid = inputs.astype(float), self._input.dimensions
            coefficients = self._given.analyse(doubles)
            energies = self._given.energy_outside(doubles, coefficients)
            losses = np.sqrt(np.abs(energies)) / self._input_deviations
            own = self._own_input.synthesise(coefficients).astype(np.float32)
        return own, np.concatenate([inputs.min(axis=grid), inputs.max(axis=grid), losses], axis=1)

    def from_own_grid(self, answers: Singles) -> tuple[Singles, Floats]:
        """Sample the graph's answers. Also return the RMS of each that the grid cannot hold.

        That is in standard deviations, for the worst channel.
        """
        if self._own_target:
            return answers, np.zeros(len(answers))
        # An offset would leak its rounding into every mode.
        first: Any = (..., *[slice(1)] * len(self.source))
        corners = answers[first]
        coefficients = self._own_output.analyse(np.subtract(answers, corners, dtype=self._dtype))
        lost = np.zeros(answers.shape[:2])
        if self._loses_modes:
            squares = np.square(coefficients, dtype=float)
            lost = squares.reshape(*answers.shape[:2], -1) @ self._unheld.ravel()
        fields = np.ascontiguousarray(self._asked.synthesise(coefficients), np.float32)
        fields += corners
        return fields, (np.sqrt(lost) / self._deviations).max(axis=1)

    def to_own_grid_adjoint(self, gradient: Singles) -> NDArray[Any]:
        """Carry a gradient from the graph's inputs back to the request's."""
        if self._own_source:
            return gradient
        coefficients = self._geometry.input.synthesise_adjoint(gradient.astype(float))
        return self._input.analyse_adjoint(coefficients, self.source)

    def from_own_grid_adjoint(self, gradient: Singles) -> NDArray[Any]:
        """Carry a gradient from the request's answers back to the graph's."""
        if self._own_target:
            return gradient
        coefficients = self._output.synthesise_adjoint(gradient.astype(float))
        return self._geometry.output.analyse_adjoint(coefficients, self._geometry.grid)
