"""Estimates the joints' motion and the tip's force, from the encoders and the efforts together.

A Kalman filter on [q, v, d, t, z], with

    M a = torque − bias + d + Jᵀ (t + n · (stiffness · (depth(q) + z) + damping · rate of depth))

d is the torque that the calibration leaves unexplained, and it fades. t is the drag along the
surface, and z how far the surface stands out from its plane. So quick changes of the force are read
from the depth, which the joints' friction cannot blur, and lasting ones from the efforts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Floats
from reno_ros.body.arm import ArmTerms

# An unexplained torque lasts about this many seconds.
_FADING = 0.3
# The kernels take a `ContactPlane` as one row, in the order of its fields. All zero is no contact.
_STIFFNESS, _DAMPING, _WANDER, _DRAG = range(6, 10)


class ContactPlane(NamedTuple):
    """A plane through `point`. Within a second it may stand out further by `wander` metres.

    Its unexplained drag may change by the share `drag` of the pressing force in that time.
    """

    normal: Floats
    point: Floats
    stiffness: float
    damping: float
    wander: float = 0.0
    drag: float = 1.0

    def height(self, point: Floats) -> float:
        """Return how far a point is above the plane."""
        return float(self.normal @ (point - self.point))


class ArmEstimate(NamedTuple):
    """`height` is the tip's above the surface, and `pressing` the normal force."""

    positions: Floats
    velocities: Floats
    unexplained: Floats
    drag: Floats
    height: float
    pressing: float


class ArmEstimator:
    """`mobility` is the inverse of the inertia at the last sample."""

    def __init__(self, positions: Floats) -> None:
        n = len(positions)
        self._state = np.r_[positions, np.zeros(2 * n + 4)]
        self._covariance = np.zeros((3 * n + 4, 3 * n + 4))
        self._q, self._v, self._d = (slice(k * n, (k + 1) * n) for k in range(3))
        self._t = slice(3 * n, 3 * n + 3)
        self.mobility: Floats = np.eye(n)
        self._contact: ContactPlane | None = None
        self._plane, self._measured, self._seconds = np.zeros(_DRAG + 1), positions, 0.0
        self._point, self._jacobian = np.zeros(3), np.zeros((3, n))
        # The variances of d at the last sample, and then the doubt in the drag.
        self._doubts = np.ones(n + 1)

    @property
    def contact(self) -> ContactPlane | None:
        """The surface that the tip is on or near, if any."""
        return self._contact

    @contact.setter
    def contact(self, plane: ContactPlane | None) -> None:
        self._contact = plane
        self._plane[:] = np.concatenate([*plane[:2], plane[2:]]) if plane else 0.0

    @property
    def velocities(self) -> Floats:
        """The joints', at the last sample."""
        return self._state[self._v]

    @property
    def offset(self) -> float:
        """How far the surface stands out from the contact's plane."""
        return float(self._state[-1])

    def meet(self, contact: ContactPlane | None, offset: float = 0.0, doubt: float = 0.0) -> None:
        """Change the surface. It stands out by `offset`, give or take `doubt`."""
        self.contact, self._state[-1] = contact, offset
        self._covariance[-1], self._covariance[:, -1] = 0.0, 0.0
        self._covariance[-1, -1] = doubt**2

    def explain(self, drag: Floats) -> None:
        """Take what was unexplained to have been the surface just met, with this `drag`."""
        self._state[self._d], self._state[self._t] = 0.0, drag

    def shift(self, torques: Floats) -> None:
        """Allow for a new model that needs these further torques, so that no command jumps."""
        self._state[self._d] += torques

    def update(
        self,
        positions: Floats,
        terms: ArmTerms,
        torques: Floats,
        variances: Floats,
        seconds: float,
        bandwidth: float,
    ) -> None:
        """Take a sample. `torques` acted over the `seconds` before it, less the bias and friction.

        `variances` are those of d. The encoders are trusted so far that d follows at `bandwidth`.
        """
        self._measured, self._seconds = np.array(positions), seconds
        self._point, self._jacobian = np.array(terms.point), np.array(terms.jacobian, order="C")
        self.mobility = _update(
            self._state,
            self._covariance,
            self._doubts,
            self._scene,
            terms.inertia,
            torques,
            variances,
            seconds,
            bandwidth,
        )

    def now(self) -> ArmEstimate:
        """Return the estimate at the last sample."""
        return self._read(self._state.copy())

    def after(self, pending: Sequence[Floats]) -> ArmEstimate:
        """Return the estimate once these torques have acted, each for one period."""
        torques = np.array(pending).reshape(-1, len(self._measured))
        return self._read(_after(self._state, self._scene, self.mobility, self._seconds, torques))

    @property
    def _scene(self) -> "Scene":
        return self._measured, self._point, self._jacobian, self._plane

    def _read(self, state: Floats) -> ArmEstimate:
        q, v, d, t = state[self._q], state[self._v], state[self._d], state[self._t]
        return ArmEstimate(q, v, d, t, *_pressing(state, self._scene))


# The measured positions, the tip's point and Jacobian there, and the contact's row.
Scene = tuple[Floats, Floats, Floats, Floats]


@njit(cache=True)
def _pressing(state: Floats, scene: Scene) -> tuple[float, float]:
    """Return the tip's height and the normal force."""
    measured, point, jacobian, plane = scene
    if not plane[_STIFFNESS]:
        return np.inf, 0.0
    n, row = len(measured), plane[:3] @ jacobian
    height = plane[:3] @ (point - plane[3:6]) + row @ (state[:n] - measured) - state[-1]
    spring = -plane[_STIFFNESS] * height
    # The estimate of a speed is too rough to say that the tip has let go.
    force = max(spring - plane[_DAMPING] * (row @ state[n : 2 * n]), spring / 2)
    return height, force * (height < 0)


@njit(cache=True)
def _update(
    state: Floats,
    covariance: Floats,
    doubts: Floats,
    scene: Scene,
    inertia: Floats,
    torques: Floats,
    variances: Floats,
    seconds: float,
    bandwidth: float,
) -> Floats:
    """Change the first three in place, and return the mobility."""
    measured, _, jacobian, plane = scene
    n, drag = len(measured), plane[_DRAG] if plane[_STIFFNESS] else 1.0
    # A stuck joint's friction is part of d. Once the joint slides it is known, and leaves d.
    kept, noise = np.ones(len(state)), np.zeros(len(state))
    kept[2 * n : 3 * n] = np.sqrt(np.minimum(variances / doubts[:n], 1))
    kept[3 * n : -1] = min(drag / doubts[n], 1)
    state *= kept
    covariance *= np.outer(kept, kept)
    doubts[:n], doubts[n] = variances, drag
    mobility = np.ascontiguousarray(np.linalg.inv(inertia))
    noise[2 * n : 3 * n] = 2 * variances / _FADING
    pressing, jerks = _pressing(state, scene)[1], np.diag(noise[2 * n : 3 * n])
    if pressing > 0:
        noise[3 * n : -1], noise[-1] = (drag * pressing) ** 2, plane[_WANDER] ** 2
        row = plane[:3] @ jacobian
        felt = 1 / (1 / plane[_STIFFNESS] + row @ mobility @ row / bandwidth**2)
        jerks += noise[3 * n] * (jacobian.T @ jacobian)
        jerks += ((felt * plane[_WANDER]) ** 2 - noise[3 * n]) * np.outer(row, row)
    matrix, by_torque, constant = _transition(pressing > 0, scene, mobility, seconds)
    moved = matrix @ state + by_torque @ torques + constant
    spread = matrix @ covariance @ matrix.T + np.diag(noise * seconds)
    encoders = mobility @ jerks @ mobility / (bandwidth**6 * seconds)
    gain = np.linalg.solve(spread[:n, :n] + encoders, spread[:n]).T
    state[:] = moved + gain @ (measured - moved[:n])
    spread -= gain @ spread[:n]
    covariance[:] = (spread + spread.T) / 2
    return mobility


@njit(cache=True)
def _after(state: Floats, scene: Scene, mobility: Floats, h: float, pending: Floats) -> Floats:
    state = state.copy()
    for step in range(len(pending)):
        is_pressing = _pressing(state, scene)[1] > 0
        matrix, by_torque, constant = _transition(is_pressing, scene, mobility, h)
        state = matrix @ state + by_torque @ pending[step] + constant
    return state


@njit(cache=True)
def _transition(
    is_pressing: bool, scene: Scene, mobility: Floats, h: float
) -> tuple[Floats, Floats, Floats]:
    """The spring is stepped by the trapezoidal rule, which is stable however stiff it is."""
    measured, point, jacobian, plane = scene
    n, normal, k = len(measured), plane[:3], plane[_STIFFNESS]
    size = 3 * n + 4
    matrix, pushes, push = np.eye(size), np.zeros((n, size)), np.zeros(n)
    for j in range(n):
        matrix[j, n + j], matrix[2 * n + j, 2 * n + j] = h, np.exp(-h / _FADING)
        pushes[j, 2 * n + j] = 1.0
    along = (np.eye(3) - np.outer(normal, normal)) * is_pressing
    matrix[3 * n : -1, 3 * n : -1] = along
    if is_pressing:
        row, drag = normal @ jacobian, k * h / 2 + plane[_DAMPING]
        across, moved = np.outer(row, row), mobility @ row
        pushes[:, :n], pushes[:, n : 2 * n] = -k * across, -drag * across
        pushes[:, 3 * n : -1], pushes[:, -1] = jacobian.T @ along, k * row
        push = k * row * (row @ measured - normal @ (point - plane[3:6]))
        mobility = mobility - np.outer(moved, moved) / (2 / (h * drag) + row @ moved)
    by_torque = np.zeros((size, n))
    by_torque[:n], by_torque[n : 2 * n] = h * h / 2 * mobility, h * mobility
    return matrix + by_torque @ pushes, by_torque, by_torque @ push


def compile_estimator() -> None:
    """Load the kernels, so that no sample waits for numba."""
    ones = np.ones(3)
    estimator = ArmEstimator(ones)
    estimator.update(ones, ArmTerms(np.eye(3), ones, ones, np.eye(3), ones), ones, ones, 1.0, 1.0)
    estimator.after([ones])
