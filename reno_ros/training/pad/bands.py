"""The pad's square cosine bands, and the isotropic linear maps on them.

Roller walls are mirrors, so a radial multiplier of cosine modes is an exact convolution. Maps
made of those have the square's eight symmetries built in, and need no data to learn them.
"""

import math
from typing import Any

from torch import nn

from reno_ros.operators.axes import Axis, analysis_matrix, synthesis_matrix
from reno_ros.operators.frames import Frame
from reno_ros.operators.graph import ANALYSIS, SYNTHESIS
from reno_ros.operators.layers import LEAST_OVERSAMPLING
from reno_ros.physics.pad.problem import WIDTH
from reno_ros.training.activations import oversampled
from reno_ros.training.kernels import Multiplier
from reno_ros.training.transforms import FixedMatrices, flattened, resized

AXIS = Axis(periodic=False)


def band(modes: int) -> Frame:
    """Return the frame with this many modes on each axis."""
    return Frame((AXIS, AXIS), (modes, modes))


def radial(modes: int, channels: int) -> Multiplier:
    """Return a learned isotropic filter for each channel."""
    return Multiplier(band(modes), (WIDTH, WIDTH), channels, isotropic=True)


def square(coefficients: Any) -> Any:
    """Map (batch, channels, modes²) to (batch, channels, modes, modes)."""
    modes = math.isqrt(coefficients.shape[2])
    return coefficients.reshape(-1, coefficients.shape[1], modes, modes)


def on_band(coefficients: Any, modes: int) -> Any:
    """Drop modes from (batch, channels, modes²) coefficients, or add zeros."""
    return resized(coefficients, band(math.isqrt(coefficients.shape[2])), band(modes))


class Grid(nn.Module):
    """Goes between a band and a finer grid: by default, one on which products are exact."""

    def __init__(self, modes: int, points: int = 0) -> None:
        super().__init__()
        points = points or oversampled(band(modes), LEAST_OVERSAMPLING)[0]
        self.synthesis = FixedMatrices([synthesis_matrix(AXIS, modes, points)] * 2, SYNTHESIS)
        self.analysis = FixedMatrices([analysis_matrix(AXIS, points, modes)] * 2, ANALYSIS)

    def up(self, coefficients: Any) -> Any:
        """Sample (batch, channels, modes²) coefficients."""
        return self.synthesis(square(coefficients))

    def down(self, values: Any) -> Any:
        """Project values on the band."""
        return flattened(self.analysis(values))
