"""How well each cause explains the torques that the calibrated limb does not.

A cause adds torques B z, with z ~ N(0, I), to noise of covariance Σ. So the residual r has the
covariance Σ + B Bᵀ, and its squared distance is rᵀ (Σ + B Bᵀ)⁻¹ r.
"""

import math

import numpy as np
from numba import njit

from reno_ros.arrays import Floats
from reno_ros.body.regressors import STUCK

# Degrees of freedom of the noise's Student-t tails.
TAILS = 8.0
# A touch begins at this many times the free rows' median squared distance, which counts as no less
# than the second number.
ABOVE_NOISE, _LEAST_MEDIAN = 5.5, 2.5
# The log odds of a touch grow by this much when the squared distance grows e times.
_SHARPNESS = 4.0
# A tip is no point, so its force twists it as if it acted this share of the reach away.
TIP_LEVER = 0.004
# The same for a twist of the last link, and for a touch on another.
TWIST_LEVER, LINK_LEVER = 0.05, 0.5


@njit(cache=True, nogil=True)
def noise_covariance(growth: Floats, noise: Floats, correlation: Floats) -> Floats:
    """Return Σ of one row, from each joint's variance for each thing that it grows with.

    Each joint sticks on its own, so that part of the noise is not correlated.
    """
    covariance = correlation.copy()
    for j in range(len(noise)):
        variance = 0.0
        for k in range(noise.shape[1]):
            variance += noise[j, k] * growth[j, k] * (k != STUCK)
        deviation = math.sqrt(variance)
        for i in range(len(noise)):
            covariance[i, j] *= deviation
            covariance[j, i] *= deviation
        covariance[j, j] += noise[j, STUCK] * growth[j, STUCK]
    return covariance


@njit(cache=True, nogil=True)
def wrench_basis(jacobian: Floats, joints: int, force: float, lever: float) -> Floats:
    """Return B for a wrench on the link that the first `joints` carry."""
    basis = np.zeros((jacobian.shape[1], 6))
    for j in range(joints):
        for i in range(6):
            basis[j, i] = jacobian[i, j] * force * (1.0 if i < 3 else lever)
    return basis


@njit(cache=True, nogil=True)
def whitener(covariance: Floats, basis: Floats) -> tuple[Floats, float]:
    """Return W, lower triangular with Wᵀ W = (Σ + B Bᵀ)⁻¹, and half the log of the determinant."""
    n = len(covariance)
    lower, inverse, volume = np.empty((n, n)), np.zeros((n, n)), 1.0
    for i in range(n):
        for j in range(i + 1):
            entry = covariance[i, j]
            for k in range(basis.shape[1]):
                entry += basis[i, k] * basis[j, k]
            least = 1e-14 * entry + 1e-300
            for k in range(j):
                entry -= lower[i, k] * lower[j, k]
            lower[i, j] = math.sqrt(max(entry, least)) if i == j else entry * inverse[j, j]
        inverse[i, i], volume = 1 / lower[i, i], volume * lower[i, i]
        for j in range(i):
            for k in range(j, i):
                inverse[i, j] -= lower[i, k] * inverse[k, j] * inverse[i, i]
    return inverse, math.log(volume + 1e-300)


@njit(cache=True, nogil=True)
def distance(white: Floats, residual: Floats) -> float:
    """Return the residual's squared distance."""
    total = 0.0
    for i in range(len(residual)):
        entry = 0.0
        for j in range(i + 1):
            entry += white[i, j] * residual[j]
        total += entry * entry
    return total


@njit(cache=True, nogil=True)
def posterior(white: Floats, basis: Floats, residual: Floats, size: int) -> tuple[Floats, Floats]:
    """Return the mean and the covariance of the first `size` entries of z."""
    mean, covariance, seen = np.zeros(size), np.eye(size), np.empty(size)
    for i in range(len(residual)):
        entry, seen[:] = 0.0, 0.0
        for j in range(i + 1):
            entry += white[i, j] * residual[j]
            for k in range(size):
                seen[k] += white[i, j] * basis[j, k]
        for k in range(size):
            mean[k] += seen[k] * entry
            for m in range(size):
                covariance[k, m] -= seen[k] * seen[m]
    return mean, covariance


@njit(cache=True, nogil=True)
def log_density(squared: float, volume: float, joints: int) -> float:
    """Return the Student-t log density, but for a constant."""
    return -volume - (TAILS + joints) / 2 * math.log1p(squared / TAILS)


@njit(cache=True, nogil=True)
def touch_threshold(squares: Floats, joints: int, above_noise: float) -> float:
    """Return the squared distance at which a touch begins, given those of many rows."""
    free = squares[squares <= 3 * joints + 6]  # Noise alone stays under this 99.9% of the time.
    return above_noise * max(np.median(free) if len(free) else joints, _LEAST_MEDIAN)


@njit(cache=True, nogil=True)
def touch_evidence(squared: float, threshold: float) -> float:
    """Return the log odds of a touch."""
    return _SHARPNESS * math.log(min(max(squared / threshold, 0.1), 1e3))
