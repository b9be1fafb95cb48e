"""Follows one calibrated limb: whether it touches, where, and with what force.

A Kalman filter tracks the torque offsets and the load while the limb is free.
"""

import math

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.body import loads
from reno_ros.body.calibration import CORRELATION_SECONDS, Calibration
from reno_ros.body.causes import (
    LINK_LEVER,
    TIP_LEVER,
    TWIST_LEVER,
    distance,
    log_density,
    noise_covariance,
    posterior,
    touch_evidence,
    whitener,
    wrench_basis,
)
from reno_ros.body.conditioning import FilteredMotion
from reno_ros.body.readings import AT_TIP, TipReadings
from reno_ros.body.regressors import LOAD_OFFSET, LOAD_TERMS, LimbRegressors
from reno_ros.body.rigid_body import BASE, GRAVITY, RigidTerms

# Touches begin and end about this many times a second.
_SWITCH_RATE = 2.0
# A torque offset differs between runs by this share of the joint's natural torque, and wanders by
# as much over so many seconds.
_OFFSET, _OFFSET_SECONDS = 0.005, 600.0
# A load has an inertia of its own, and may shift. That is as an error of this share of the reach.
_LOAD_ERROR = 0.008
# No more can be put down than the load, the tool, and this share of the limb's force.
_SPARE = 0.1
# A touch's place is judged over these seconds, and is the tip unless the log odds pass this.
_PLACE_SECONDS, _ELSEWHERE = 0.05, 3.0
# A touch elsewhere can explain any torques, those of a wrong model too. So it is doubted after
# this many seconds.
_LONGEST_ELSEWHERE = 5.0
# An answer is doubted while the force is known no better than this share of the limb's, in two
# directions: the calibration has seen too little of such motion.
_BLIND = 0.15

_CHANCE, _ELSEWHERE_SECONDS, _LOAD = range(3)


class LimbObserver:
    """Takes one batch of rows after another. `seconds` is how long the filter's errors last."""

    def __init__(
        self,
        regressors: LimbRegressors,
        calibration: Calibration,
        seconds: float,
        lacks_gravity: bool,
    ) -> None:
        self._regressors, self._calibration, limb = regressors, calibration, regressors.limb
        joints, self._offset = len(limb.joints), _OFFSET * limb.torques
        tool = regressors.load_prior[0] * calibration.deviations[regressors.tool.start]
        spare = max(tool, 0.0) + _SPARE * limb.force / GRAVITY
        self._sizes = np.array(
            [
                limb.force,
                limb.reach,
                limb.is_leg,
                seconds,
                spare,
                calibration.threshold,
                calibration.faint,
                lacks_gravity,
            ]
        )
        self._state = np.r_[np.zeros(joints), calibration.load]
        self._covariance = np.diag(np.r_[self._offset**2, np.zeros(LOAD_TERMS)])
        self._memory, self._places = np.zeros(_LOAD + loads.MEMORY), np.zeros(joints)

    def read(
        self,
        motion: FilteredMotion,
        terms: RigidTerms,
        gravity: Floats,
        usable: Bools,
        step: float,
        tip: int,
        found: TipReadings,
    ) -> None:
        """Fill in a tip's part of rows that are `step` seconds apart. Only `usable` ones teach."""
        own = self._calibration
        _observe(
            *self._regressors(motion, terms),
            motion.efforts,
            gravity,
            motion.velocities,
            usable,
            self._regressors.limb.joints,
            own.deviations,
            own.doubt,
            own.gains,
            own.noise,
            own.correlation,
            own.load,
            self._offset,
            self._sizes,
            step,
            self._state,
            self._covariance,
            self._memory,
            self._places,
            tip,
            found.chances,
            found.forces,
            found.torques,
            found.covariances,
            found.places,
            found.loads,
            found.velocities,
            found.residuals,
            found.offsets,
            found.sound,
        )


@njit(cache=True, nogil=True)
def _observe(
    urdf: Floats,
    columns: Floats,
    jacobians: Floats,
    by_load: Floats,
    growth: Floats,
    efforts: Floats,
    gravity: Floats,
    speeds: Floats,
    usable: Bools,
    joints: Ints,
    deviations: Floats,
    doubt: Floats,
    gains: Floats,
    noise: Floats,
    correlation: Floats,
    first_load: Floats,
    offset: Floats,
    sizes: Floats,
    step: float,
    state: Floats,
    tracking: Floats,
    memory: Floats,
    places: Floats,
    tip: int,
    chances: Floats,
    forces: Floats,
    torques: Floats,
    covariances: Floats,
    found: Ints,
    carried: Floats,
    velocities: Floats,
    residuals: Floats,
    offsets: Floats,
    sound: Bools,
) -> None:
    count, n = urdf.shape
    force, reach, is_leg, lasting, spare, threshold, faint, lacks_gravity = sizes
    sensed, nothing = np.eye(n, n + LOAD_TERMS), np.empty((n, 0))
    spread = (columns.reshape(count * n, len(doubt)) @ doubt).reshape(columns.shape)
    for row in range(count):
        jacobian, sensed[:, n:] = jacobians[row], by_load[row]
        residual, velocity = urdf[row] + columns[row] @ deviations, velocities[row, tip]
        for j, joint in enumerate(joints):
            residual[j] += state[j] - gains[j] * efforts[row, joint]
            offsets[row, joint] = state[j]
            for k in range(LOAD_TERMS):
                residual[j] += by_load[row, j, k] * state[n + k]
                weight = by_load[row, j, k] if k else GRAVITY * jacobian[2, j]
                offsets[row, joint] += weight * (state[n + k] - first_load[k])
            residual[j] -= lacks_gravity * gravity[row, joint]
            residuals[row, joint] = residual[j]
            for i in range(3):
                velocity[i] += jacobian[i, j] * speeds[row, BASE + joint]
        offsets[row, efforts.shape[1] + tip] = state[n] - first_load[0]
        crossed = sensed @ tracking
        own = noise_covariance(growth[row], noise, correlation) + spread[row] @ spread[row].T
        for j in range(n):
            own[j, j] += (_LOAD_ERROR * reach * GRAVITY * state[n]) ** 2
        covariance = own + crossed @ sensed.T
        white = whitener(covariance, wrench_basis(jacobian, n, faint, TIP_LEVER * reach))[0]
        evidence = touch_evidence(distance(white, residual), threshold)
        basis = wrench_basis(jacobian, n, force, TIP_LEVER * reach)
        white, volume = whitener(covariance, basis)
        pull, unsure = posterior(white, basis, residual, 6)
        variances = unsure[0, 0], unsure[1, 1], unsure[2, 2]
        sound[row] &= sum(variances) - min(variances) - max(variances) < _BLIND**2 or n < 3

        is_load, is_new_load, mass, deviation = False, False, 0.0, 0.0
        if not is_leg and usable[row]:
            if evidence > 0:
                mass, deviation = loads.weigh(
                    residual,
                    covariance,
                    by_load[row],
                    state[n:],
                    force * pull[:3],
                    threshold,
                    reach,
                )
                mass *= mass + state[n] + spare > 0
            is_load, is_new_load = loads.follow(
                mass, deviation, float(state[n]), velocity, reach, step, memory[_LOAD:]
            )
        evidence = touch_evidence(0.0, 1.0) if is_load else evidence
        chance = memory[_CHANCE] + min(_SWITCH_RATE * step, 0.5) * (1 - 2 * memory[_CHANCE])
        odds = chance / (1 - chance) * math.exp(evidence * min(step / lasting, 1.0))
        chances[row, tip] = chance = odds / (1 + odds)
        memory[_CHANCE] = chance if usable[row] else memory[_CHANCE]

        place = AT_TIP
        if chance > 0.5:
            misfit = distance(white, residual)
            # A force through the wrist's axes looks like a push on the forearm too. The tip is far
            # the likelier, so it stands for as long as it explains the torques.
            at_tip = log_density(misfit, volume, n), _ELSEWHERE + touch_evidence(misfit, threshold)
            pace = min(step / _PLACE_SECONDS, 1.0)
            place = _place(residual, covariance, jacobian, force, reach, at_tip, pace, places)
        else:
            places[:] = 0.0
        if place != AT_TIP:
            basis = wrench_basis(jacobian, n, force, TWIST_LEVER * reach)
            pull, unsure = posterior(whitener(covariance, basis)[0], basis, residual, 6)
            # Several touches at once look like a twist, so this force is only a guess.
            unsure += np.eye(6) * np.sum(pull[:3] ** 2) / 4
        lever = reach * (TIP_LEVER if place == AT_TIP else TWIST_LEVER)
        is_felt = chance > 0.5 and place in (AT_TIP, n - 1)
        for i in range(3):
            forces[row, tip, i] = force * pull[i] if is_felt else 0.0
            torques[row, tip, i] = force * lever * pull[3 + i] if is_felt else 0.0
            for k in range(3):
                covariances[row, tip, i, k] = force**2 * unsure[i, k]
        found[row, tip] = place
        memory[_ELSEWHERE_SECONDS] = (memory[_ELSEWHERE_SECONDS] + step) * (place != AT_TIP)
        sound[row] &= memory[_ELSEWHERE_SECONDS] < _LONGEST_ELSEWHERE

        for j in range(n):
            tracking[j, j] += max(offset[j] ** 2 - tracking[j, j], 0.0) * step / _OFFSET_SECONDS
        if is_new_load:
            mass = memory[_LOAD + loads.MASS]
            state[n] += mass
            for k in range(LOAD_TERMS):
                tracking[n + k, n + k] += (mass * (LOAD_OFFSET * reach if k else 0.1)) ** 2
        elif usable[row] and evidence < 0 and chance < 0.1 and not is_load:
            covariance += own * max(CORRELATION_SECONDS / step - 1, 0.0)
            white = whitener(covariance, nothing)[0]
            gain = white @ crossed
            state -= (white @ residual) @ gain
            tracking -= gain.T @ gain
        for k in range(LOAD_TERMS):
            carried[row, tip, k] = state[n + k]


@njit(cache=True, nogil=True)
def _place(
    residual: Floats,
    covariance: Floats,
    jacobian: Floats,
    force: float,
    reach: float,
    at_tip: tuple[float, float],
    pace: float,
    places: Floats,
) -> int:
    """Update each link's running log odds against the tip, and return the likeliest place.

    `at_tip` is the tip's log density, and the most that the best link's odds may be.
    """
    n = len(residual)
    odds = np.empty(n)
    for link in range(n):
        lever = reach * (TWIST_LEVER if link == n - 1 else LINK_LEVER)
        white, volume = whitener(covariance, wrench_basis(jacobian, link + 1, force, lever))
        odds[link] = log_density(distance(white, residual), volume, n) - at_tip[0]
    places += pace * (odds - max(odds.max() - at_tip[1], 0.0) - places)
    best = int(np.argmax(places))
    return best if places[best] > _ELSEWHERE else AT_TIP
