"""Viscous Burgers flow on the periodic unit interval: u_t + u u_x = ν u_xx, from t = 0 to T."""

import math

import numpy as np
from scipy import fft

from reno_ros.arrays import Floats
from reno_ros.physics.random_fields import fourier_series, gaussian_amplitudes

VISCOSITY = 0.01
DURATION = 0.5
# Initial conditions stop at this wavenumber, so 33 points determine one.
HIGHEST_WAVENUMBER = 16
MEAN_DEVIATION = 0.1
# With these the solver agrees with the Cole-Hopf solution to 1e-5 on such initial conditions.
_SOLVER_POINTS = 256
_TIME_STEP = 1e-3
# This many at once stay in the cache.
_BATCH = 64


def initial_conditions(seed: int, points: int, count: int = 1) -> Floats:
    """Return (count, 1, points) random initial conditions, sampled at j / points.

    A seed gives the same functions on every grid. Their covariance is 625 (−Δ + 25)⁻².
    """
    wavenumbers = np.arange(-HIGHEST_WAVENUMBER, HIGHEST_WAVENUMBER + 1)
    deviations = 25 / ((2 * np.pi * wavenumbers) ** 2 + 25)
    deviations[HIGHEST_WAVENUMBER] = MEAN_DEVIATION
    amplitudes = gaussian_amplitudes(np.random.default_rng(seed), count, deviations)
    return fourier_series(amplitudes, [points])[:, None]


def solve(
    initial: Floats,
    points: int | None = None,
    viscosity: float = VISCOSITY,
    duration: float = DURATION,
) -> Floats:
    """Map (..., n) samples of u(·, 0) to u(·, duration) at `points` points, by default n.

    Pseudo-spectral, with the 2/3 rule and integrating-factor RK4.
    """
    count = initial.shape[-1]
    if initial.ndim > 1 and len(initial) > _BATCH:
        parts = np.array_split(initial, math.ceil(len(initial) / _BATCH))
        return np.concatenate([solve(part, points, viscosity, duration) for part in parts])
    waves = _SOLVER_POINTS // 3
    given = fft.rfft(initial, norm="forward")[..., : min(waves, (count + 1) // 2)]
    state = np.zeros((*initial.shape[:-1], waves), complex)
    state[..., : given.shape[-1]] = given
    steps = max(1, math.ceil(duration / _TIME_STEP))
    step, slopes = duration / steps, 2j * np.pi * np.arange(waves)
    half = np.exp(viscosity * slopes**2 * step / 2)

    def advection(spectrum: Floats) -> Floats:
        values = fft.irfft(spectrum, _SOLVER_POINTS, norm="forward")
        return -0.5 * step * slopes * fft.rfft(values * values, norm="forward")[..., :waves]

    for _ in range(steps):
        first = advection(state)
        second = advection(half * (state + first / 2))
        third = advection(half * state + second / 2)
        fourth = advection(half * (half * state + third))
        state = half * (half * (state + first / 6) + (second + third) / 3) + fourth / 6
    both_signs = np.concatenate([state[..., :0:-1].conj(), state], axis=-1)
    return fourier_series(both_signs, [points or count])
