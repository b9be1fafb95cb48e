"""Estimates the joints' motion and the tip's force, from the encoders and the efforts together.

A Kalman filter on [q, v, d, t, z], with

    M a = torque − bias + d + Jᵀ (t + n · (stiffness · (depth(q) + z) + damping · rate of depth))

d is the torque that the calibration leaves unexplained, and it fades. t is the drag along the
surface, and z how far the surface stands out from its plane. So quick changes of the force are read
from the depth, which the joints' friction cannot blur, and lasting ones from the efforts.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.arm import ArmTerms

# An unexplained torque lasts about this many seconds.
_FADING = 0.3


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
    """`contact` is the surface that the tip is on or near, if any, and `offset` is its z.

    `mobility` is the inverse of the inertia at the last sample.
    """

    def __init__(self, positions: Floats) -> None:
        n = self._joints = len(positions)
        self._state = np.r_[positions, np.zeros(2 * n + 4)]
        self._covariance = np.zeros((3 * n + 4, 3 * n + 4))
        self._q, self._v, self._d = (slice(k * n, (k + 1) * n) for k in range(3))
        self._t = slice(3 * n, 3 * n + 3)
        self.mobility: Floats = np.eye(n)
        self.contact: ContactPlane | None = None
        self._measured, self._variances, self._drag = positions, np.ones(n), 1.0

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
        q, d, t, n = self._q, self._d, self._t, self._joints
        # A stuck joint's friction is part of d. Once the joint slides it is known, and leaves d.
        kept = np.ones(len(self._state))
        kept[d] = np.sqrt(np.minimum(variances / self._variances, 1))
        kept[t] = min(self.contact.drag / self._drag, 1) if self.contact else 1
        self._state, self._covariance = kept * self._state, np.outer(kept, kept) * self._covariance
        self._variances, self._drag = variances, self.contact.drag if self.contact else 1.0
        self._measured, self._terms = positions, terms
        self.mobility = np.asarray(np.linalg.inv(terms.inertia), float)
        self._seconds, noise = seconds, np.zeros(len(self._state))
        noise[d] = 2 * variances / _FADING
        pressing, jerks = self.now().pressing, np.diag(noise[d])
        if (contact := self.contact) and pressing > 0:
            noise[t], noise[-1] = (contact.drag * pressing) ** 2, contact.wander**2
            row, jacobian = contact.normal @ terms.jacobian, terms.jacobian
            felt = 1 / (1 / contact.stiffness + row @ self.mobility @ row / bandwidth**2)
            jerks += noise[t.start] * jacobian.T @ jacobian
            jerks += ((felt * contact.wander) ** 2 - noise[t.start]) * np.outer(row, row)
        matrix, by_torque, constant = self._transition(pressing > 0, self._state)
        state = matrix @ self._state + by_torque @ torques + constant
        covariance = matrix @ self._covariance @ matrix.T + np.diag(noise * seconds)
        encoders = self.mobility @ jerks @ self.mobility / (bandwidth**6 * seconds)
        gain = np.linalg.solve(covariance[q, q] + encoders, covariance[q]).T
        self._state = state + gain @ (positions - state[:n])
        covariance -= gain @ covariance[q]
        self._covariance = (covariance + covariance.T) / 2

    def now(self) -> ArmEstimate:
        """Return the estimate at the last sample."""
        return self._read(self._state)

    def after(self, pending: Iterable[Floats]) -> ArmEstimate:
        """Return the estimate once these torques have acted, each for one period."""
        state, was_pressing = self._state, None
        for torques in pending:
            if (is_pressing := self._read(state).pressing > 0) != was_pressing:
                matrix, by_torque, constant = self._transition(is_pressing, state)
            state, was_pressing = matrix @ state + by_torque @ torques + constant, is_pressing
        return self._read(state)

    def _read(self, state: Floats) -> ArmEstimate:
        height, pressing = np.inf, 0.0
        if contact := self.contact:
            row, moved = contact.normal @ self._terms.jacobian, state[self._q] - self._measured
            height = contact.height(self._terms.point) + row @ moved - state[-1]
            spring = -contact.stiffness * height
            # The estimate of a speed is too rough to say that the tip has let go.
            pressing = max(spring - contact.damping * row @ state[self._v], spring / 2) * (
                height < 0
            )
        q, v, d, t = state[self._q], state[self._v], state[self._d], state[self._t]
        return ArmEstimate(q, v, d, t, height, pressing)

    def _transition(self, is_pressing: bool, state: Floats) -> tuple[Floats, Floats, Floats]:
        """The spring is stepped by the trapezoidal rule, which is stable however stiff it is."""
        q, v, d, t, n, h = self._q, self._v, self._d, self._t, self._joints, self._seconds
        terms, contact, mobility = self._terms, self.contact, self.mobility
        matrix, pushes = np.eye(len(state)), np.zeros((n, len(state) + 1))
        pushes[:, d] = matrix[d, d]
        matrix[d, d] *= np.exp(-h / _FADING)
        matrix[t, t] = 0.0
        if contact and is_pressing:
            row, k = contact.normal @ terms.jacobian, contact.stiffness
            drag, across = k * h / 2 + contact.damping, np.outer(row, row)
            matrix[t, t] = np.eye(3) - np.outer(contact.normal, contact.normal)
            pushes[:, q], pushes[:, v] = -k * across, -drag * across
            pushes[:, t], pushes[:, -2] = terms.jacobian.T @ matrix[t, t], k * row
            pushes[:, -1] = k * row * (row @ self._measured - contact.height(terms.point))
            moved = mobility @ row
            mobility = mobility - np.outer(moved, moved) / (2 / (h * drag) + row @ moved)
        by_torque = np.zeros((len(state), n))
        by_torque[q], by_torque[v] = h * h / 2 * mobility, h * mobility
        matrix[q, v] = h * matrix[q, q]
        changes = by_torque @ pushes
        return matrix + changes[:, :-1], by_torque, changes[:, -1]
