"""The arm's baseline: Cartesian impedance control, a momentum observer and an integral force loop.

It gets the plane, the stiffness and the rotor inertias that the identifier found, and the switched
controller's own references for the landing, the path and the tool's turn.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.arm import ArmModel
from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.surface import Surface
from reno_ros.control.arm.contact_mpc import ease
from reno_ros.control.arm.path import TipPath
from reno_ros.control.arm.pressing import LANDING_SPEED, plane_of, projected
from reno_ros.control.arm.task import HOVER
from reno_ros.control.arm.tool_aim import JointAim, ToolAim
from reno_ros.demo.wipes import SPEED, Wipe
from reno_ros.physics.urdf import UrdfSimulation

# Before it lands, it rises by so many metres and sinks again, and zeroes its observer on the mean.
# So the joints' friction does not spoil the zero.
_BOB, _BOB_SECONDS = 0.01, 0.8
_DOWN = np.array([0.0, 0.0, -1.0])


class Tuning(NamedTuple):
    """Bandwidths are in rad/s, and give stiffness and damping by the arm's inertia.

    `tare` is the share of the observer's reading in the air that is taken off it, and `drag` the
    share of the observed force along the table that is compensated.
    """

    bandwidth: float
    damping_ratio: float
    normal_bandwidth: float
    normal_damping: float
    observer: float
    proportional: float
    integral: float
    tare: float
    drag: float


# By `python -m benchmarks.force.tune`, for our own arm.
TUNING = Tuning(18.7, 1.41, 52.2, 35.0, 12.8, 0.109, 0.218, 1.06, 0.5)


class ImpedanceBaseline:
    """Repeats a `wipe` that the switched controller made, easing in at the same `bandwidth`.

    Unless `is_calibrated`, it has the URDF's masses and no friction.
    """

    def __init__(
        self,
        body: CalibratedBody,
        wipe: Wipe,
        home: Floats,
        bandwidth: float,
        is_calibrated: bool = False,
    ) -> None:
        self._arm, self._wipe = ArmModel(body), wipe
        if not is_calibrated:
            found, rotors = body.calibrations[0], self._arm.rotors
            plain = replace(found, deviations=0 * found.deviations, load=0 * found.load)
            self._arm = ArmModel(replace(body, calibrations=(plain,)))
            self._arm.rotors = rotors
        self._surface: Surface = max(body.surfaces, key=lambda each: each.seconds)
        self._dt = body.sensing.timing.dt
        self._aims = self._references(home, bandwidth)

    def run(self, simulation: UrdfSimulation, tuning: Tuning) -> Wipe:
        """Put a fresh simulation's arm above the table, and land and wipe."""
        arm, dt, normal, first = self._arm, self._dt, self._surface.normal, self._aims[0][0]
        simulation.place(first.positions)
        command, momentum = arm.at(*first[:2]).bias, np.zeros(len(first.positions))
        acting = [command] * simulation.scenario.delay
        residual, tare, integral, last = 0 * momentum, 0 * momentum, 0.0, None
        hovering, points, forces = round(_BOB_SECONDS / dt), [], []
        for row, (aim, force) in enumerate(self._aims):
            points.append(simulation.plant.tips[0].copy())
            positions, velocities, *_, pushed, _ = simulation.step(command)
            forces.append(pushed[0] @ simulation.surfaces[0].normal)
            terms = arm.at(positions, velocities)
            inertia, jacobian = terms.inertia, terms.jacobian
            needed = terms.bias + arm.friction(aim.velocities)
            residual = tuning.observer * (inertia @ velocities - momentum)
            growth = 0 if last is None else (inertia - last) @ velocities
            acting.append(command)
            momentum += dt * (acting.pop(0) - needed + residual) + growth
            last, tare = inertia, tare + residual / hovering * (row < hovering)
            felt = np.linalg.solve(
                jacobian @ jacobian.T, jacobian @ (residual - tuning.tare * tare)
            )
            shortfall = (force - float(normal @ felt)) * (force > 0)
            integral += tuning.integral * dt * shortfall
            errors, slips = aim.positions - positions, aim.velocities - velocities
            pull = tuning.bandwidth * (tuning.bandwidth * errors + 2 * tuning.damping_ratio * slips)
            soft = tuning.normal_bandwidth**2 * errors + 2 * tuning.normal_damping * slips
            along = normal @ jacobian
            mass = 1 / (along @ np.linalg.solve(inertia, along))
            pressing = force + tuning.proportional * shortfall + integral
            command = inertia @ (aim.accelerations + pull) + needed
            command -= tuning.tare * tare * (row >= hovering)
            command += along * (mass * along @ (soft - pull) - pressing)
            command -= tuning.drag * (felt - normal * (normal @ felt)) @ jacobian
            command = np.clip(command, -arm.strengths, arm.strengths)
        times = dt * np.arange(len(self._aims) - hovering, dtype=float)
        kept = np.array(forces[hovering:]), np.array(points[hovering:])
        return replace(self._wipe, times=times, forces=kept[0], points=kept[1])

    def _references(self, home: Floats, bandwidth: float) -> list[tuple[JointAim, float]]:
        arm, dt, wipe, surface = self._arm, self._dt, self._wipe, self._surface
        tool, path = ToolAim(arm, home), TipPath(wipe.path, SPEED)

        plane, goal = plane_of(surface), -wipe.wanted / surface.stiffness

        def on_table(motion: Floats, height: float, speed: float, acceleration: float) -> Floats:
            lift = np.outer([height - goal, speed, acceleration], surface.normal)
            return projected(motion, plane, _DOWN, goal) + lift

        way = TipPath([tool.point, path.start, on_table(path.at(-1, dt), HOVER, 0, 0)[0]], SPEED)
        for time in np.arange(0, way.seconds + _BOB_SECONDS, dt):
            tool.follow(arm, way.at(time, dt), dt)
        aims, rate = [], 2 * np.pi / _BOB_SECONDS
        for phase in rate * dt * np.arange(round(_BOB_SECONDS / dt)):
            bob = (
                _BOB
                / 2
                * np.array([1 - np.cos(phase), rate * np.sin(phase), rate**2 * np.cos(phase)])
            )
            aims.append(
                (tool.follow(arm, on_table(path.at(-1, dt), HOVER + bob[0], *bob[1:]), dt), 0.0)
            )
        height, speed = HOVER, 0.0
        for time in np.arange(0, wipe.ends, dt):
            following = ease(height, speed, goal, LANDING_SPEED, bandwidth, dt)
            motion = on_table(
                path.at(time - wipe.begins, dt), height, speed, (following[1] - speed) / dt
            )
            force = max(-surface.stiffness * height - plane.damping * speed, 0.0) * (height < 0)
            aims.append((tool.follow(arm, motion, dt), force))
            height, speed = following
        return aims
