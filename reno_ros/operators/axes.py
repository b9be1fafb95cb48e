"""One axis's orthonormal modes on [0, 1], and their transforms.

Periodic: 1, √2 cos 2πx, √2 sin 2πx, √2 cos 4πx, ...    Bounded: 1, √2 cos πx, √2 cos 2πx, ...

Modes are ordered by frequency, so a narrower band is a prefix of a wider one.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError, unknown_name

CENTRINGS = ("cell", "node")
# Up to this many entries a matrix product beats the FFT, and the cache stays under 130 MB.
DENSE_ENTRIES = 1 << 17
_ROOT_2 = np.sqrt(2.0)


@dataclass(frozen=True)
class Axis:
    """How an axis is sampled. By default periodic axes use nodes, and bounded ones use cells.

    With `nyquist`, a grid's alternating pattern counts as a mode too, so its modes pass through
    every sample.
    """

    periodic: bool
    centring: str = ""
    nyquist: bool = False

    def __post_init__(self) -> None:
        if not self.centring:
            object.__setattr__(self, "centring", "node" if self.periodic else "cell")
        if self.centring not in CENTRINGS:
            raise unknown_name("centring", str(self.centring), CENTRINGS)

    @property
    def has_ends(self) -> bool:
        """Whether both ends of the axis are sample points."""
        return not self.periodic and self.centring == "node"

    def points(self, count: int) -> Floats:
        """Return the positions of `count` samples in [0, 1]."""
        return (np.arange(count) + 0.5 * (self.centring == "cell")) / self._intervals(count)

    def weights(self, count: int) -> Floats:
        """Return the quadrature weights, which sum to 1."""
        weights = np.full(count, 1 / self._intervals(count))
        if self.has_ends:
            weights[[0, -1]] /= 2
        return weights

    def capacity(self, count: int) -> int:
        """Return how many modes `count` samples determine."""
        if self.nyquist:
            return count + 1 - count % 2 if self.periodic else count
        return self.below_nyquist(count)

    def below_nyquist(self, count: int) -> int:
        """Return how many modes `count` samples keep orthonormal."""
        return count - 1 + count % 2 if self.periodic else self._intervals(count)

    def frequencies(self, modes: int) -> Floats:
        """Return each mode's cycles over the axis."""
        index = np.arange(modes, dtype=float)
        return np.ceil(index / 2) if self.periodic else index / 2

    def modes_at(self, points: Floats, modes: int) -> Floats:
        """Return the (modes, points) values of the modes at any positions."""
        values = _ROOT_2 * np.cos(self._angles(points, modes))
        values[0] = 1
        return values

    def slopes_at(self, points: Floats, modes: int) -> Floats:
        """Return the (modes, points) derivatives of the modes at any positions."""
        rates = 2 * np.pi * self.frequencies(modes)[:, None]
        return -_ROOT_2 * rates * np.sin(self._angles(points, modes))

    def analyse(self, samples: Floats, modes: int) -> Floats:
        """Map (..., points) to (..., modes). Modes that the grid cannot determine are zero."""
        count = samples.shape[-1]
        if count * modes <= DENSE_ENTRIES or self._takes_nyquist(count, modes):
            return samples @ analysis_matrix(self, count, modes)
        kept = min(modes, self.capacity(count))
        coefficients = np.zeros((*samples.shape[:-1], modes))
        if self.periodic:
            spectrum = fft.rfft(samples, norm="forward")[..., : kept // 2 + 1]
            spectrum = spectrum * self._phases(count, kept // 2 + 1).conj()
            coefficients[..., 0] = spectrum[..., 0].real
            coefficients[..., 1:kept:2] = spectrum[..., 1:].real
            coefficients[..., 2:kept:2] = -spectrum[..., 1 : (kept + 1) // 2].imag
        else:
            kind = 1 if self.has_ends else 2
            coefficients[..., :kept] = fft.dct(samples, kind, norm="forward")[..., :kept]
        coefficients[..., 1:] *= _ROOT_2
        return coefficients

    def synthesise(self, coefficients: Floats, count: int) -> Floats:
        """Map (..., modes) to the function's values at (..., count) points, however few."""
        modes = coefficients.shape[-1]
        if count * modes <= DENSE_ENTRIES:
            return coefficients @ synthesis_matrix(self, modes, count)
        if modes > self.below_nyquist(count):
            return coefficients @ self.modes_at(self.points(count), modes)
        halves = coefficients / _ROOT_2
        halves[..., 0] = coefficients[..., 0]
        if not self.periodic:
            return fft.idct(halves, 1 if self.has_ends else 2, n=count, norm="forward")
        spectrum = np.concatenate([halves[..., :1], halves[..., 1::2]], axis=-1).astype(complex)
        spectrum[..., 1 : (modes + 1) // 2] -= 1j * halves[..., 2::2]
        return fft.irfft(spectrum * self._phases(count, modes // 2 + 1), count, norm="forward")

    def analyse_adjoint(self, coefficients: Floats, count: int) -> Floats:
        """Apply the transpose of `analyse`: map (..., modes) to (..., count)."""
        if self._takes_nyquist(count, modes := coefficients.shape[-1]):
            return coefficients @ analysis_matrix(self, count, modes).T
        determined = coefficients[..., : self.capacity(count)]
        return self.synthesise(determined, count) * self.weights(count)

    def synthesise_adjoint(self, samples: Floats, modes: int) -> Floats:
        """Apply the transpose of `synthesise`: map (..., points) to (..., modes)."""
        count = samples.shape[-1]
        if modes > self.below_nyquist(count):
            return samples @ synthesis_matrix(self, modes, count).T
        return self.analyse(samples / self.weights(count), modes)

    def _angles(self, points: Floats, modes: int) -> Floats:
        angles = 2 * np.pi * np.outer(self.frequencies(modes), points)
        if self.periodic:
            angles[2::2] -= np.pi / 2
        return angles

    def _takes_nyquist(self, count: int, modes: int) -> bool:
        return self.nyquist and modes > self.below_nyquist(count)

    def _phases(self, count: int, waves: int) -> Floats:
        return np.exp(1j * np.pi * np.arange(waves) * (self.centring == "cell") / count)

    def _intervals(self, count: int) -> int:
        if count <= self.has_ends:
            raise RenoError(f"a {self.centring}-centred axis cannot have {count} points")
        return count - self.has_ends


@lru_cache(maxsize=64)
def synthesis_matrix(axis: Axis, modes: int, count: int) -> Floats:
    """Return the read-only (modes, count) matrix that samples a function."""
    matrix = axis.modes_at(axis.points(count), modes)
    matrix.flags.writeable = False
    return matrix


@lru_cache(maxsize=64)
def analysis_matrix(axis: Axis, count: int, modes: int) -> Floats:
    """Return the read-only (count, modes) matrix that finds a function's coefficients."""
    matrix = np.ascontiguousarray((synthesis_matrix(axis, modes, count) * axis.weights(count)).T)
    matrix[:, axis.below_nyquist(count) :] /= 2  # On the grid, the Nyquist mode's square is 2.
    matrix[:, axis.capacity(count) :] = 0
    matrix.flags.writeable = False
    return matrix
