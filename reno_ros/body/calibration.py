"""Calibrates a limb while it works, with no labels.

Expectation-maximisation over three causes: none, a force on the tip, and a touch anywhere. A force
on the tip is integrated out, so that such a sample still informs the directions that it cannot
reach. A touch anywhere informs nothing.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from reno_ros.arrays import Floats
from reno_ros.body.causes import (
    ABOVE_NOISE,
    LINK_LEVER,
    TAILS,
    TIP_LEVER,
    distance,
    log_density,
    noise_covariance,
    posterior,
    touch_threshold,
    whitener,
    wrench_basis,
)
from reno_ros.body.regressors import JOINT_TERMS, LOAD_TERMS, STUCK, LimbRegressors, LimbRows

# What the model leaves unexplained lasts about this long, so samples within it count as one.
CORRELATION_SECONDS = 0.1
# A joint's noise begins at this share of its natural torque, and stays between the other two.
_FIRST_NOISE, _LEAST_NOISE, _MOST_NOISE = 0.02, 0.0015, 0.04
_LOG_PRIORS = np.log([0.6, 0.35, 0.05])
# This share of the limb's usual touch is the model's error, as when the filter rings after one.
_FAINT = 0.02
# A force that is integrated out has so many times the limb's force, or it would pull on the fit.
_ANY_FORCE = 30.0
# A stuck joint's friction is anywhere within its dry friction: this share of it is the deviation.
_STICKING = 0.75
# Its dry friction is believed once it has slid in this share of the rows.
_SLID_SHARE = 0.05
# A touch is never just a force on the tip. So its rows have this weight, and this share of their
# torque as further noise. Otherwise they would outvote the free rows.
_TOUCH_WEIGHT, _TOUCH_ERROR = 0.3, 0.01
# For the fit, a row is free only if it and so many on each side are this near the noise.
# A leg's swing is too short for the same margin.
_SURELY_FREE, _MARGIN, _LEG_MARGIN = 3.0, 3, 1
# The prior's precision for a term that has come out negative, and cannot be.
_IF_NEGATIVE = 1e3


@dataclass(frozen=True, eq=False)
class Calibration:
    """A limb's `deviations` from its URDF, and `doubt`, a square root of their covariance.

    `gains` turn efforts into torques. `noise` and `correlation` give Σ. `load` is the mass and the
    first moment of what the tip carries when a run begins, beyond its tool. A touch begins at the
    squared distance `threshold`, for which a force of `faint` newtons counts as noise.
    """

    deviations: Floats
    doubt: Floats
    gains: Floats
    noise: Floats
    correlation: Floats
    load: Floats
    threshold: float
    faint: float

    @classmethod
    def of_urdf(cls, regressors: LimbRegressors, gains: Floats) -> "Calibration":
        """What is known before any sample."""
        first = (_FIRST_NOISE * regressors.limb.torques) ** 2
        noise = np.outer(first, [1.0, 1.0, 0.01, 1e-4])
        size, load = regressors.size, np.zeros(LOAD_TERMS)
        return cls(np.zeros(size), np.eye(size), gains, noise, np.eye(len(gains)), load, 1.0, 0.0)


class Causes(NamedTuple):
    """For each row: the three causes' probabilities, its log likelihood, and a force on the tip."""

    chances: Floats
    likelihoods: Floats
    forces: Floats


@dataclass(eq=False)
class Calibrator:
    """Improves a `calibration` on `rows`, which are `spacing` seconds apart.

    `efforts` is (lags, rows, joints), and `shares` mixes them into the lag in use. `known` torques,
    such as a load's, are added to the URDF's. With `finds_gains`, the efforts are currents.
    """

    regressors: LimbRegressors
    rows: LimbRows
    efforts: Floats
    known: Floats
    spacing: float
    calibration: Calibration
    shares: Floats
    finds_gains: bool

    def __post_init__(self) -> None:
        self._weight = min(self.spacing / CORRELATION_SECONDS, 1.0)
        self._first_gains = self.calibration.gains
        self._volume = 0.0

    @property
    def residuals(self) -> Floats:
        """The torques that something outside must have applied."""
        return self._needed - self.calibration.gains * self._efforts

    @property
    def evidence(self) -> float:
        """The log probability of the efforts, but for a constant."""
        found = self.calibration
        fit = self.causes.likelihoods.sum() + len(self.known) * np.log(np.abs(found.gains)).sum()
        return float(self._weight * fit - found.deviations @ found.deviations / 2 - self._volume)

    def classify(self, most_free: float = 1.0) -> Causes:
        """Find each row's cause. At most this share of the rows, the closest, is called free."""
        found, limb, rows = self.calibration, self.regressors.limb, self.rows
        spread = (rows.columns.reshape(-1, self.regressors.size) @ found.doubt).reshape(
            rows.columns.shape
        )
        *causes, self._precisions, self._free_weights, self._noises, squares = _expect(
            self.residuals,
            spread @ spread.swapaxes(1, 2),
            rows.jacobian,
            rows.noise,
            found.noise,
            found.correlation,
            limb.force,
            limb.reach,
            found.faint,
            _LEG_MARGIN if limb.is_leg else _MARGIN,
            most_free,
        )
        self.causes = Causes(*causes)
        threshold = touch_threshold(squares, len(limb.joints), ABOVE_NOISE)
        touches = np.linalg.norm(self.causes.forces[squares > threshold], axis=1)
        faint = _FAINT * float(np.median(touches)) if len(touches) else 0.0
        self.calibration = replace(found, threshold=threshold, faint=faint)
        return self.causes

    def refit_noise_as(self, other: "Calibrator") -> None:
        """Fit Σ to the rows that are free by a fit of the same rows, through another filter."""
        self.causes, self._free_weights = other.causes, np.ones(len(self.known))
        for _ in range(2):
            self.refit_noise(1.0)
        self.classify()

    def refit(self) -> Floats:
        """Fit the deviations to the last causes. Return how badly each lag would fit."""
        found, size, joints = self.calibration, self.regressors.size, self.known.shape[1]
        columns, target = self.rows.columns, self.rows.urdf + self.known
        lagged = (found.gains * self.efforts - target).transpose(1, 2, 0)
        prior = np.ones(size + joints * self.finds_gains)
        # Rotor inertia and friction are never negative. That holds them at 0, but shows nothing.
        holding = np.zeros(len(prior))
        by_joint = holding[self.regressors.tool.stop : size].reshape(-1, JOINT_TERMS)
        by_joint[:, :-1] += (
            _IF_NEGATIVE * (self.regressors.joint_terms(found.deviations) < 0)[:, :-1]
        )
        if found.deviations[tool := self.regressors.tool.start] <= 0:
            prior[tool] = self.regressors.lighter**-2
        if self.finds_gains:
            # The torque without its noise: with that in, less gain would always fit better.
            own = -(found.gains * self._efforts + self._noises)[:, :, None] * np.eye(joints)
            columns = np.concatenate([columns, own], axis=2)
        weighted = (self._weight * self._precisions @ columns).reshape(-1, len(prior))
        targets = lagged.reshape(len(weighted), -1)
        pulls = weighted.T @ targets
        if self.finds_gains:
            pulls[size:] -= np.log(found.gains / self._first_gains)[:, None]
        precision = weighted.T @ columns.reshape(weighted.shape) + np.diag(prior)
        factor = cho_factor(precision + np.diag(holding), True)
        solved = cho_solve(factor, pulls)
        self._volume = np.log(np.diag(factor[0]) / np.sqrt(prior + holding)).sum()
        lower = cho_factor(precision, True)[0]
        doubt = solve_triangular(lower, np.eye(len(prior)), lower=True).T[:size, :size]
        scales = np.clip(1 + solved[size:] @ self.shares, 0.3, 3) if self.finds_gains else 1.0
        self.calibration = replace(
            found,
            deviations=solved[:size] @ self.shares,
            doubt=doubt.copy(),
            gains=scales * found.gains,
        )
        squares = np.einsum("rjl,rjl->l", lagged, self._precisions @ lagged)
        return self._weight * squares - (pulls * solved).sum(axis=0)

    def refit_noise(self, most: float = _MOST_NOISE) -> None:
        """Fit Σ to the rows that were free. No term may pass `most` of a joint's natural torque."""
        found, growth, torques = self.calibration, self.rows.noise, self.regressors.limb.torques
        residuals, free, noise = self.residuals, self.causes.chances[:, 0], found.noise.copy()
        squares = self._free_weights[:, None] * residuals**2
        # One free sample at the present level, so that a limb that is never free keeps it.
        sizes = growth.mean(axis=0) / (growth * noise).sum(axis=2).mean(axis=0)[:, None] + 1e-300
        dry = self.regressors.joint_terms(found.deviations)[:, 2 : JOINT_TERMS - 1].sum(axis=1)
        ceiling = (most * torques[:, None]) ** 2 / np.maximum(growth.mean(axis=0), 1)
        # A leg that stands still is stuck, and its load must not pass for friction.
        ceiling[:, STUCK] = (_FIRST_NOISE * torques) ** 2
        # The rows in which a joint sticks hardest are the first to be taken for touches, so they
        # cannot set its noise. Its dry friction does, once it has moved enough to show that.
        has_slid = (growth[..., STUCK] < 0.1).mean(axis=0) > _SLID_SHARE
        sticking = (_STICKING * np.maximum(dry, 0) * has_slid) ** 2
        for _ in range(3):
            variances = np.einsum("rjk,jk->rj", growth, noise)
            seen = np.einsum("rj,rjk->jk", free[:, None] * squares / variances**2, growth)
            expected = np.einsum("rj,rjk->jk", free[:, None] / variances, growth)
            noise *= (seen + sizes / self._weight) / (expected + sizes / self._weight)
            noise = np.minimum(noise, ceiling)
            noise[:, 0] = np.maximum(noise[:, 0], (_LEAST_NOISE * torques) ** 2)
            noise[:, STUCK] = np.maximum(noise[:, STUCK], sticking)
        scores = residuals * np.sqrt((free * self._free_weights)[:, None] / variances)
        moments = scores.T @ scores + np.eye(len(noise)) * (0.1 * free.sum() + len(noise))
        scale = np.sqrt(np.diag(moments))
        self.calibration = replace(found, noise=noise, correlation=moments / np.outer(scale, scale))

    @property
    def _efforts(self) -> Floats:
        return np.tensordot(self.shares, self.efforts, 1)

    @property
    def _needed(self) -> Floats:
        return self.rows.urdf + self.known + self.rows.columns @ self.calibration.deviations


@njit(cache=True, nogil=True)
def _expect(
    residuals: Floats,
    doubts: Floats,
    jacobians: Floats,
    growth: Floats,
    noise: Floats,
    correlation: Floats,
    force: float,
    reach: float,
    faint: float,
    margin: int,
    most_free: float,
) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats]:
    """Return the causes. Then for each row: its precision in the fit, its Student-t weight if free,
    the part of its residual that is noise, and its squared distance.
    """
    count, n = residuals.shape
    chances, likelihoods, forces = np.empty((count, 3)), np.empty(count), np.empty((count, 3))
    weights, nothing, squares = np.empty((count, 2)), np.zeros((n, 0)), np.empty((3, count))
    for row in range(count):
        covariance = noise_covariance(growth[row], noise, correlation) + doubts[row]
        for cause in range(3):
            lever = reach * (LINK_LEVER if cause == 2 else TIP_LEVER)
            basis = wrench_basis(jacobians[row], n, force / 2 if cause else faint, lever)
            white, volume = whitener(covariance, basis)
            squares[cause, row] = squared = distance(white, residuals[row])
            chances[row, cause] = _LOG_PRIORS[cause] + log_density(squared, volume, n)
            if cause < 2:
                weights[row, cause] = (TAILS + n) / (TAILS + squared)
            if cause == 1:
                forces[row] = force / 2 * posterior(white, basis, residuals[row], 3)[0]
        top = chances[row].max()
        chances[row] = np.exp(chances[row] - top)
        likelihoods[row] = top + np.log(chances[row].sum())
        chances[row] /= chances[row, 1:].sum() + 1e-300
    # A touch begins and ends gently, so a row beside one may hold a little force.
    for row in range(count):
        squares[1, row] = squares[0, max(row - margin, 0) : row + margin + 1].max()
    closest = 1.01 * np.sort(squares[1])[int(most_free * (count - 1))]
    threshold = min(touch_threshold(squares[0], n, _SURELY_FREE), closest)
    touching = squares[1] > threshold
    for row in range(count):
        chances[row] *= touching[row]
        chances[row, 0] = not touching[row]
    precisions, noises = np.zeros((count, n, n)), residuals.copy()
    for row in range(count):
        covariance = noise_covariance(growth[row], noise, correlation)
        basis = wrench_basis(jacobians[row], n, _ANY_FORCE * force, reach * TIP_LEVER / _ANY_FORCE)
        for cause in range(2):
            weight = chances[row, cause] * weights[row, cause] * (_TOUCH_WEIGHT if cause else 1.0)
            if cause:
                covariance += np.eye(n) * np.sum(residuals[row] ** 2) * _TOUCH_ERROR**2
            if weight > 1e-4:
                white = whitener(covariance, basis if cause else nothing)[0]
                if cause:
                    noises[row] = covariance @ (white.T @ (white @ residuals[row]))
                for k in range(n):
                    for i in range(k + 1):
                        for j in range(k + 1):
                            precisions[row, i, j] += weight * white[k, i] * white[k, j]
    return chances, likelihoods, forces, precisions, weights[:, 0].copy(), noises, squares[0]
