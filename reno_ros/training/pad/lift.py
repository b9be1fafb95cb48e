"""The pad's input lift, which finds where the indenter touches. It alone is not exactly alias-free.

The penetration spans tens of thicknesses, and only the top few tenths of one matter. No product
of modest degree can cut those out, so the lift uses sigmoids, on a grid fine enough for them.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from reno_ros.operators.axes import analysis_matrix
from reno_ros.physics.pad.problem import POINTS
from reno_ros.training.kernels import Mix
from reno_ros.training.pad.bands import AXIS, Grid, radial
from reno_ros.training.transforms import FixedMatrices, flattened, tensor

LIFT_POINTS = 96
# The penetration has a slope at the walls, so its cosine series rings. exp(−7 (k/K)⁸) confines
# that to the walls, and changes the tip by 0.1%.
_TAPER = np.exp(-7 * (np.arange(POINTS) / POINTS) ** 8)
# The depth is read from the part of the penetration above 0, rounded over 1 / this.
_DEPTH_SHARPNESS, _DEPTH_MODES = 40.0, 16
# Added to the depth, so that a graze is not magnified without bound. In thicknesses.
_LEAST_SIZE = 0.04
# Features σ(sharpness · d + offset) (slope · d + level) of the scaled penetration d, whose top is
# near 1. They turn on where a bulge may touch, at first touch, and at two depths within.
_SHARPNESS, _OFFSETS = (10, 8, 10, 10), (0, 2, -3, -6)
_SLOPES, _LEVELS = (0.8, 0, 0.4, 0), (0.5, 0.5, 0.3, 0.5)
# A sharper ramp finds the contact's edge better, and aliases more. Its offsets start in this range.
_RAMP_SHARPNESS, _RAMP_OFFSETS = 16.0, (1.0, -2.0)
# These bring the state to the ramp's scale, and the ramp back to the state's.
_HEIGHT_GAIN, _RAMP_GAIN = 4.0, 0.08


class Scaled(NamedTuple):
    """A penetration's coefficients, its (batch, 1, 1) size, and its values over that size."""

    coefficients: Any
    size: Any
    values: Any


class Scaling(nn.Module):
    """Divides each press by about its depth. Linear contact is the same at every such scale."""

    def __init__(self) -> None:
        super().__init__()
        self.analysis = FixedMatrices([analysis_matrix(AXIS, POINTS, POINTS) * _TAPER] * 2)
        self.grid, self.coarse = Grid(POINTS, LIFT_POINTS), Grid(_DEPTH_MODES, LIFT_POINTS)

    def forward(self, fields: Any) -> Scaled:
        coefficients = flattened(self.analysis(fields))
        penetration = self.grid.up(coefficients)
        above = nn.functional.silu(penetration * _DEPTH_SHARPNESS)
        squares, plain = (
            torch.linalg.vector_norm(self.coarse.down(each), dim=(1, 2), keepdim=True)
            for each in (above * above, above)
        )
        size = squares / (plain * _DEPTH_SHARPNESS + 1e-3) + _LEAST_SIZE
        return Scaled(coefficients, size, penetration / size.reshape(-1, 1, 1, 1))


class FirstTouch(nn.Module):
    """Fixed features of the penetration. All vanish away from the tip."""

    channels = len(_OFFSETS)
    shapes: Tensor

    def __init__(self, modes: int) -> None:
        super().__init__()
        self.grid = Grid(modes, LIFT_POINTS)
        shapes = tensor([_SHARPNESS, _OFFSETS, _SLOPES, _LEVELS])[..., None, None]
        self.register_buffer("shapes", shapes, persistent=False)

    def forward(self, penetration: Any) -> Any:
        sharpness, offsets, slopes, levels = self.shapes
        steps = torch.sigmoid(penetration * sharpness + offsets)
        return self.grid.down(steps * (penetration * slopes + levels))


class Touch(nn.Module):
    """Ramps of the penetration less a learned height of the surface: a step of a contact search."""

    offsets: Tensor

    def __init__(self, state_modes: int, width: int, modes: int, channels: int) -> None:
        super().__init__()
        self.heights = nn.Sequential(Mix(width, channels, 0.4), radial(state_modes, channels))
        self.source, self.target = Grid(state_modes, LIFT_POINTS), Grid(modes, LIFT_POINTS)
        # Sampling the penetration anew makes this a layer that the certificate can refine alone.
        self.input = Grid(POINTS, LIFT_POINTS)
        offsets = torch.zeros(channels, state_modes**2)
        offsets[:, 0] = torch.linspace(*_RAMP_OFFSETS, channels)
        self.register_buffer("offsets", offsets, persistent=False)

    def forward(self, scaled: Scaled, state: Any) -> Any:
        heights = self.source.up(self.heights(state) * _HEIGHT_GAIN + self.offsets)
        softness = scaled.size.reshape(-1, 1, 1, 1) * (1 / _RAMP_SHARPNESS)
        ramps = nn.functional.silu(self.input.up(scaled.coefficients) / softness + heights)
        return self.target.down(ramps) * _RAMP_GAIN
