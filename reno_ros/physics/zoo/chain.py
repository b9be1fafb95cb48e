"""A planar chain of slides and hinges under a sampled controller, with penalty contact."""

from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints

PHYSICS_STEP = 1e-4


class Chain(NamedTuple):
    """One entry a joint, in SI units. Each link is a rod that leaves its joint at `angles`.

    A row of `stops` is one obstacle: the tip's weights (2) and the joints' in its depth, then its
    offset, stiffness, damping and friction coefficient. The floor moves along x at `belt` m/s.
    """

    is_hinge: Bools
    angles: Floats
    lengths: Floats
    masses: Floats
    armature: Floats
    springs: Floats
    dampers: Floats
    dry_friction: Floats
    gravity: float
    stops: Floats
    belt: float = 0.0


class Drive(NamedTuple):
    """effort = feedforward + stiffness · (target − position) − damping · velocity.

    `targets`, `feedforward`, the `pushes` on the tip (2) and its `payloads` have one row a sample.
    """

    stiffness: Floats
    damping: Floats
    targets: Floats
    feedforward: Floats
    pushes: Floats
    payloads: Floats


class Encoders(NamedTuple):
    """What the controller reads. A velocity is measured where `keep` is negative.

    Otherwise it is differenced, and keeps that share of its last value.
    `noise` is (rows, 2, joints).
    """

    dt: float
    delay: float
    steps: Floats
    keep: float
    noise: Floats


class Motion(NamedTuple):
    """Rows of what was read and commanded, and of the truth. A mobility is 1 / inertia."""

    positions: Floats
    velocities: Floats
    efforts: Floats
    true_velocities: Floats
    tips: Floats
    forces: Floats
    contacts: Ints
    mobilities: Floats


@njit(cache=True, fastmath=True)
def mechanics(
    chain: Chain, q: Floats, v: Floats, payload: float, inertia: Floats, bias: Floats, tip: Floats
) -> None:
    """Fill in M and b of M a + b = effort, and the tip's rows: its Jacobian's, then its place."""
    count = len(q)
    inertia[:], bias[:] = 0.0, 0.0
    place, acceleration, heading, spin = 0j, 1j * chain.gravity, 0.0, 0.0
    for i in range(count):
        heading += chain.angles[i] + (q[i] if chain.is_hinge[i] else 0.0)
        along = complex(np.cos(heading), np.sin(heading))
        if chain.is_hinge[i]:
            spin += v[i]
            tip[i, 0], tip[i, 1] = 0.0, 0.0
        else:
            acceleration += 2j * spin * v[i] * along
            tip[i, 0], tip[i, 1] = along.real, along.imag
        half = chain.lengths[i] / 2
        # To the rod's middle, and on to its end.
        for leg in range(2):
            arm = along * (half + (q[i] if leg == 0 and not chain.is_hinge[i] else 0.0))
            place, acceleration = place + arm, acceleration - spin**2 * arm
            for j in range(i + 1):
                if chain.is_hinge[j]:
                    tip[j, 0], tip[j, 1] = tip[j, 0] - arm.imag, tip[j, 1] + arm.real
            mass = chain.masses[i] if leg == 0 else payload if i == count - 1 else 0.0
            for j in range(i + 1):
                bias[j] += mass * (tip[j, 0] * acceleration.real + tip[j, 1] * acceleration.imag)
                for k in range(i + 1):
                    inertia[j, k] += mass * (tip[j, 0] * tip[k, 0] + tip[j, 1] * tip[k, 1])
                    if leg == 0 and chain.is_hinge[j] and chain.is_hinge[k]:
                        inertia[j, k] += mass * half**2 / 3
        inertia[i, i] += chain.armature[i]
        bias[i] += chain.springs[i] * q[i] + chain.dampers[i] * v[i]
    tip[count, 0], tip[count, 1] = place.real, place.imag


class Run:
    """A chain at its first target, and the rows of its `motion` that have been filled so far."""

    def __init__(self, chain: Chain, drive: Drive, encoders: Encoders) -> None:
        rows, count = drive.targets.shape
        self.motion = Motion(
            np.zeros((rows, count)),
            np.zeros((rows, count)),
            np.zeros((rows, count)),
            np.zeros((rows, count)),
            np.zeros((rows, 2)),
            np.zeros((rows, 2)),
            np.zeros(rows, np.int64),
            np.zeros((rows, count, count)),
        )
        self.positions, self.velocities, self.row = drive.targets[0].copy(), np.zeros(count), 0
        self.chain, self.drive, self.encoders = chain, drive, encoders
        self._memory = np.eye(count), np.zeros(len(chain.stops) + 1), np.zeros(2)
        _read(encoders, self.positions, self.velocities, self.motion, 0)

    def advance(self, rows: int) -> None:
        """Go on, and read the next row's encoders. A caller may then set that row of the drive."""
        given = self.chain, self.drive, self.encoders, self.motion, self.positions, self.velocities
        _advance(*given, *self._memory, self.row, self.row + rows)
        self.row += rows


def simulate(chain: Chain, drive: Drive, encoders: Encoders) -> Motion:
    """Run from the first target. A row's contact is the commonest in the step that ends there."""
    run = Run(chain, drive, encoders)
    run.advance(len(drive.targets))
    return run.motion


@njit(cache=True, fastmath=True)
def _advance(
    chain: Chain,
    drive: Drive,
    encoders: Encoders,
    found: Motion,
    q: Floats,
    v: Floats,
    mobility: Floats,
    votes: Floats,
    force: Floats,
    first: int,
    stop: int,
) -> None:
    (rows, count), dt = drive.targets.shape, encoders.dt
    substeps = max(1, round(dt / PHYSICS_STEP))
    step, late = dt / substeps, round(encoders.delay / dt * substeps)
    bias, net = np.zeros(count), np.zeros(count)
    inertia, tip = np.zeros((count, count)), np.zeros((count + 1, 2))
    for row in range(first, min(stop, rows)):
        errors = drive.targets[row] - found.positions[row]
        found.efforts[row] = (
            drive.feedforward[row]
            + drive.stiffness @ errors
            - drive.damping @ found.velocities[row]
        )
        found.contacts[row], found.forces[row], found.true_velocities[row] = (
            votes.argmax(),
            force,
            v,
        )
        votes[:] = 0
        for substep in range(row * substeps, (row + 1) * substeps):
            mechanics(chain, q, v, drive.payloads[row], inertia, bias, tip)
            if substep % 10 == 0:  # It changes far more slowly than the contact does.
                mobility[:] = np.linalg.inv(inertia)
            force[0], force[1] = drive.pushes[row, 0], drive.pushes[row, 1]
            for i in range(count):
                # Dry friction is as steep at rest as the step allows.
                sticking = 0.2 * v[i] / (step * mobility[i, i])
                dry = min(max(sticking, -chain.dry_friction[i]), chain.dry_friction[i])
                net[i] = found.efforts[max(substep - late, 0) // substeps, i] - bias[i] - dry
            votes[_touch(chain, q, v, tip, force, net)] += 1
            for i in range(count):
                net[i] += tip[i, 0] * force[0] + tip[i, 1] * force[1]
            for i in range(count):
                for j in range(count):
                    v[i] += step * mobility[i, j] * net[j]
                q[i] += step * v[i]
        found.tips[row], found.mobilities[row] = tip[count], mobility
        if not np.abs(v).max() < 1e3:
            found.positions[:] = np.inf
            break
        if row + 1 < rows:
            _read(encoders, q, v, found, row + 1)


@njit(cache=True, fastmath=True)
def _read(encoders: Encoders, q: Floats, v: Floats, found: Motion, row: int) -> None:
    last = max(row - 1, 0)
    for i in range(len(q)):
        counts = np.round((q[i] + encoders.noise[row, 0, i]) / encoders.steps[i])
        found.positions[row, i] = counts * encoders.steps[i]
        difference = (found.positions[row, i] - found.positions[last, i]) / encoders.dt
        filtered = difference + encoders.keep * (found.velocities[last, i] - difference)
        found.velocities[row, i] = (
            v[i] + encoders.noise[row, 1, i] if encoders.keep < 0 else filtered
        )


@njit(cache=True, fastmath=True)
def _touch(chain: Chain, q: Floats, v: Floats, tip: Floats, force: Floats, net: Floats) -> int:
    """Add the stops' forces to `force` and `net`, and return the one that pushes, from 1."""
    count, touched, stops = len(q), 0, chain.stops
    speed_x, speed_y = -chain.belt, 0.0
    for i in range(count):
        speed_x, speed_y = speed_x + tip[i, 0] * v[i], speed_y + tip[i, 1] * v[i]
    for stop in range(len(stops)):
        x, y = stops[stop, 0], stops[stop, 1]
        depth = x * tip[count, 0] + y * tip[count, 1] - stops[stop, -4]
        rate = x * speed_x + y * speed_y
        for i in range(count):
            depth, rate = depth + stops[stop, 2 + i] * q[i], rate + stops[stop, 2 + i] * v[i]
        push = stops[stop, -3] * depth + stops[stop, -2] * rate
        if depth > 0 and push > 0:
            drag = stops[stop, -1] * push * np.tanh((x * speed_y - y * speed_x) / 0.05)
            force[0], force[1] = force[0] - push * x + drag * y, force[1] - push * y - drag * x
            for i in range(count):
                net[i] -= push * stops[stop, 2 + i]
            touched = stop + 1
    return touched
