"""The safe behaviour, for each kind of command."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.history import History
from reno_ros.control.law import ControlLaw
from reno_ros.control.layout import Layout


class Stop:
    """Holds the positions at which it first acts. Commands are before the limits and the slew."""

    def __init__(self, interface: str, layout: Layout, law: ControlLaw, history: History) -> None:
        self._interface, self._law, self._history = interface, law, history
        self._positions = layout.positions[layout.motors]
        self._velocities = layout.velocities[layout.motors]
        self._held: Floats | None = None
        self._firmness = 1.0

    def begin(self) -> None:
        """Start afresh."""
        self._held, self._firmness = None, 1.0

    def let_go(self) -> None:
        """Forget the positions. A robot that has moved unseen must not be pulled back."""
        self._held = None

    def soften(self) -> None:
        """Give way, and halve the feedback, which is doing harm."""
        if self._interface == "effort":
            self._held, self._firmness = None, self._firmness / 2

    def command(self) -> Floats:
        """Return the command for a good state."""
        history = self._history
        positions = history.state[self._positions]
        if self._held is None:
            self._held = positions
        if self._interface != "effort":
            return self.constant()
        rest, stiffness, damping = self._law.spring(history)
        pull = stiffness * (positions - self._held) + damping * history.smoothed[self._velocities]
        return rest - self._firmness * pull

    def constant(self) -> Floats:
        """Return the command that is safe with no feedback, by the last good state."""
        if self._interface == "position":
            return self._history.state[self._positions] if self._held is None else self._held
        if self._interface == "velocity":
            return np.zeros(len(self._positions))
        return self._law.spring(self._history).rest

    def blind(self) -> Floats:
        """Return the command for a robot whose state is stale. It has left its last position."""
        return self._history.sent[-1] if self._interface == "position" else self.constant()
