"""A stirred flow on the periodic unit square: ω_t + u · ∇ω = ν Δω + f, where ω = curl u.

The forcing f is the control. It is held through each step.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from reno_ros.arrays import Floats
from reno_ros.physics.random_fields import fourier_series, gaussian_amplitudes, wandering

POINTS = 64
VISCOSITY = 1e-3
STEP = 0.25
# Each stirrer's centre. At a strength of ±1 it adds this much vorticity a second there.
STIRRERS = np.array([[0.25, 0.25], [0.75, 0.3], [0.3, 0.75], [0.7, 0.7]])
PEAK_FORCING, STIRRER_RADIUS = 5.0, 0.08
INITIAL_DEVIATION, HIGHEST_WAVENUMBER = 3.0, 6
# The most cells that the flow crosses in a substep. A step is then right to 1e-4.
COURANT = 0.9
_LEAST_SUBSTEPS = 4
# This many at once stay in the cache.
_BATCH = 8


def initial_conditions(seed: int, count: int = 1, points: int = POINTS) -> Floats:
    """Return (count, 1, points, points) random vorticities, sampled at j / points."""
    radius = np.hypot(*np.meshgrid(*[np.arange(-HIGHEST_WAVENUMBER, HIGHEST_WAVENUMBER + 1)] * 2))
    deviations = np.where((radius > 0) & (radius <= HIGHEST_WAVENUMBER), 1 / (4 + radius**2), 0)
    deviations *= INITIAL_DEVIATION / np.linalg.norm(deviations)
    amplitudes = gaussian_amplitudes(np.random.default_rng(seed), count, deviations)
    return fourier_series(amplitudes, [points] * 2)[:, None]


def forcing(strengths: ArrayLike, points: int = POINTS) -> Floats:
    """Map the stirrers' (..., 4) strengths, from −1 to 1, linearly to (..., 1, points, points)."""
    angles = 2 * np.pi * (np.arange(points) / points - STIRRERS[:, :, None])
    profiles = np.exp((np.cos(angles) - 1) / (2 * np.pi * STIRRER_RADIUS) ** 2)
    blobs = profiles[:, 0, :, None] * profiles[:, 1, None, :]
    blobs -= blobs.mean(axis=(1, 2), keepdims=True)  # A periodic flow has no net vorticity.
    return PEAK_FORCING * np.tensordot(np.asarray(strengths), blobs[:, None], 1)


def solve(initial: ArrayLike, controls: ArrayLike, courant: float = COURANT) -> NDArray[np.float32]:
    """Step (runs, 1, n, n) vorticities under (runs, steps, 1, n, n) forcings.

    Return the (runs, steps, 1, n, n) vorticities after each step, in float32.
    Pseudo-spectral, with the 2/3 rule and integrating-factor RK4.
    """
    start, forcings = np.asarray(initial, np.float32), np.asarray(controls, np.float32)
    if len(start) > _BATCH:
        parts = (slice(first, first + _BATCH) for first in range(0, len(start), _BATCH))
        return np.concatenate([solve(start[rows], forcings[rows], courant) for rows in parts])
    points = start.shape[-1]
    x, y = np.meshgrid(*(each(points, 1 / points) for each in (fft.fftfreq, fft.rfftfreq)))
    x, y = x.T, y.T
    squares, kept = (2 * np.pi) ** 2 * (x**2 + y**2), np.maximum(abs(x), y) < points / 3
    slopes = 2j * np.pi * np.array([x, y])
    velocity = (slopes[::-1] * [[[1]], [[-1]]] / np.maximum(squares, 1)).astype(np.complex64)
    # u · ∇ω = (∂xx − ∂yy)(u v) + ∂xy (v² − u²), which takes four transforms and not five.
    stress = kept * np.array([slopes[1] ** 2 - slopes[0] ** 2, -slopes.prod(axis=0)]).real
    stress = stress.astype(np.float32)

    def change(spectrum: Floats, added: Floats) -> Floats:
        u, v = fft.irfft2(spectrum * velocity, (points, points)).swapaxes(0, 1)
        products = fft.rfft2(np.stack([u * v, v * v - u * u], axis=1))
        return (stress * products).sum(axis=1, keepdims=True) + added

    state, states = fft.rfft2(start) * kept, np.empty_like(forcings)
    for index in range(forcings.shape[1]):
        speed = abs(fft.irfft2(state * velocity, (points, points))).sum(axis=1).max()
        substeps = max(math.ceil(STEP * speed * points / courant), _LEAST_SUBSTEPS)
        step, added = STEP / substeps, fft.rfft2(forcings[:, index]) * kept
        half = np.exp(-VISCOSITY * squares * step / 2, dtype=np.float32)
        for _ in range(substeps):
            first = step * change(state, added)
            second = step * change(half * (state + first / 2), added)
            third = step * change(half * state + second / 2, added)
            fourth = step * change(half * (half * state + third), added)
            state = half * (half * (state + first / 6) + (second + third) / 3) + fourth / 6
        states[:, index] = fft.irfft2(state, (points, points))
    return states


def random_runs(seed: int, runs: int, steps: int = 25) -> dict[str, NDArray[np.float32]]:
    """Return the `trajectories` and `controls` of randomly stirred runs, as `reno train` takes."""
    initial = initial_conditions(seed, runs).astype(np.float32)
    strengths = wandering(np.random.default_rng([seed, 1]), runs, steps, len(STIRRERS))
    controls = forcing(strengths).astype(np.float32)
    states = np.concatenate([initial[:, None], solve(initial, controls)], axis=1)
    return {"trajectories": states, "controls": controls}
