"""The state that is wanted over time, put together from the references that a user has sent."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PPoly

from reno_ros.arrays import Floats
from reno_ros.control.layout import Layout
from reno_ros.control.reference import Reference
from reno_ros.errors import unknown_name


class Goal:
    """Begins as `state`, at rest. Joints that a reference leaves out stay where they were sent.

    It is one piecewise cubic of the whole state, so that a control step evaluates it in one call.
    It rests from the time `end` on. `named` has the joints that any reference has named.
    """

    def __init__(self, layout: Layout, state: Floats) -> None:
        self._layout = layout
        self.named = frozenset[str]()
        self._curve = PPoly(state[None, None], [0.0, 1.0])
        self.follow(None, 0.0)
        self.end = -np.inf

    def at(self, times: ArrayLike) -> Floats:
        """Return the whole states that are wanted at these times."""
        return self._curve(times)

    def follow(self, reference: Reference | None, now: float) -> None:
        """Leave the present goal for this reference, or with None, stop where the goal is now."""
        layout, times = self._layout, reference.times if reference else np.array([now])
        pieces = np.zeros((4, len(times) + 1, len(layout.names)))
        measured = len(layout.channels.state)
        pieces[3, :, :measured] = self.at(now)[:measured]
        lead = times[0] - now
        if reference:
            moved = [self._position_of(joint) for joint in reference.joints]
            self.named |= set(reference.joints)
            pieces[:, 1:, moved] = reference.pieces
            # A first point that lies ahead is reached in a straight line.
            if lead > 0:
                pieces[2, 0, moved] = (pieces[3, 1, moved] - pieces[3, 0, moved]) / lead
        speeds = np.roll(pieces[..., layout.positions] * np.arange(4)[::-1, None, None], 1, axis=0)
        pieces[..., layout.velocities] = pieces[..., layout.rates] = speeds
        self.end = float(times[-1])
        first = now if lead > 0 else times[0] - 1
        self._curve = PPoly(pieces, np.concatenate([[first], times, [times[-1] + 1]]))

    def _position_of(self, joint: str) -> int:
        if joint not in self._layout.joints:
            raise unknown_name("joint", joint, self._layout.joints)
        return int(self._layout.positions[self._layout.joints.index(joint)])
