"""The reference of every joint, put together from what a user has sent."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.layout import Layout
from reno_ros.control.reference import Reference
from reno_ros.errors import unknown_name


class Goal:
    """Begins as `state`, at rest. Joints that a reference leaves out stay where they were sent."""

    def __init__(self, layout: Layout, state: Floats) -> None:
        self._layout, self._rest = layout, state.copy()
        self._rest[len(layout.channels.state) :] = 0
        self._reference: Reference | None = None
        self._moved: list[int] = []

    def follow(self, reference: Reference | None, now: float) -> None:
        """Leave the present goal for this reference, or with None, stop where the goal is now."""
        joints = self._layout.joints
        for joint in reference.joints if reference else ():
            if joint not in joints:
                raise unknown_name("joint", joint, joints)
        self._rest[self._layout.positions] = self._joints_at(np.array([now]))[0][0]
        self._reference, self._start = reference, now
        self._moved = [joints.index(joint) for joint in reference.joints] if reference else []

    def at(self, times: Floats) -> Floats:
        """Return the whole states that are wanted at these times."""
        return self._layout.targets(self._rest, *self._joints_at(times))

    def _joints_at(self, times: Floats) -> tuple[Floats, Floats]:
        positions = np.tile(self._rest[self._layout.positions], (len(times), 1))
        velocities, moved = np.zeros_like(positions), self._moved
        if reference := self._reference:
            origin = positions[0, moved]
            positions[:, moved], velocities[:, moved] = reference.at(times)
            # A first point that lies ahead is reached in a straight line.
            lead, early = reference.times[0] - self._start, times < reference.times[0]
            if lead > 0 and early.any():
                slope = (reference.positions[0] - origin) / lead
                positions[np.ix_(early, moved)] = (
                    origin + (times[early, None] - self._start) * slope
                )
                velocities[np.ix_(early, moved)] = slope
        return positions, velocities
