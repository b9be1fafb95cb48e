"""The pad's output head, which makes the tangential displacement a true vector field."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reno_ros.physics.pad.problem import PRESSURE_BLUR, WIDTH
from reno_ros.training.kernels import Mix
from reno_ros.training.pad.bands import AXIS, Grid, on_band, radial, square
from reno_ros.training.transforms import flattened, quadrature_matrix, tensor

# Each scalar is a sum of this many filtered mixes.
_TERMS = 3
# The part of the tangential displacement that has a curl is small and smooth.
_CURL_MODES, _CURL_TERMS = 21, 4
# The typical sizes of the displacements and the pressure, for a press of size 1.
_TANGENTIAL, _NORMAL, _PRESSURE = 0.15, 0.5, 5.0


class Head(nn.Module):
    """Maps a state to the coefficients of (∇φ + Σ a ∇b, u_z, pressure)."""

    spectra: Tensor
    derivative: Tensor
    inverse_wavenumbers: Tensor

    def __init__(self, modes: int, width: int) -> None:
        super().__init__()
        self.modes, orders = modes, np.arange(modes)
        wavenumbers = np.hypot(orders[:, None], orders)
        # ∇ comes with a 1 / |k|, so that it changes no mode's size.
        inverse = _TANGENTIAL / wavenumbers.clip(1)
        blur = np.exp(-0.5 * (PRESSURE_BLUR * np.pi / WIDTH * wavenumbers) ** 2).clip(1e-9)
        spectra = np.array([inverse, np.full_like(blur, _NORMAL), _PRESSURE * blur]) / _TERMS**0.5
        fixed = {
            "spectra": spectra.reshape(3, -1),
            "derivative": orders[:, None] * quadrature_matrix(AXIS, modes),
            "inverse_wavenumbers": inverse[:_CURL_MODES, :_CURL_MODES].ravel(),
        }
        for name, array in fixed.items():
            self.register_buffer(name, tensor(array), persistent=False)
        self.scalars = nn.ModuleList(
            nn.Sequential(Mix(width, _TERMS, 0.3), radial(modes, _TERMS)) for _ in spectra
        )
        self.weights, self.potentials = (
            nn.Sequential(Mix(width, _CURL_TERMS, gain), radial(_CURL_MODES, _CURL_TERMS))
            for gain in (1.0, 0.1)
        )
        self.curl_grid, self.curl_filter = Grid(_CURL_MODES), radial(_CURL_MODES, _CURL_TERMS)

    def forward(self, state: Any) -> Any:
        potential, normal, pressure = (
            _summed(scalar(state)) * spectrum
            for scalar, spectrum in zip(self.scalars, self.spectra, strict=True)
        )
        smooth, grid = on_band(state, _CURL_MODES), self.curl_grid
        weights = grid.up(self.weights(smooth))
        slopes = self._gradient(self.potentials(smooth) * self.inverse_wavenumbers)
        products = [weights * grid.up(each) for each in slopes]
        curls = [_summed(self.curl_filter(grid.down(each))) for each in products]
        pairs = zip(self._gradient(potential), curls, strict=True)
        tangential = [slope + on_band(curl, self.modes) for slope, curl in pairs]
        return torch.cat([*tangential, normal, pressure], 1)

    def _gradient(self, coefficients: Any) -> tuple[Any, Any]:
        values = square(coefficients)
        derivative = self.derivative[: values.shape[2], : values.shape[2]]
        return flattened(derivative.T @ values), flattened(values @ derivative)


def _summed(coefficients: Any) -> Any:
    if isinstance(coefficients, Tensor):
        return coefficients.sum(1, keepdim=True)
    return torch.ones(1, coefficients.shape[1]) @ coefficients
