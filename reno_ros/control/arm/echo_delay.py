"""Finds the samples from an effort command to the arm's report of it."""

import numpy as np

from reno_ros.arrays import Floats

_MOST_STEPS = 40
# The evidence fades over so many samples, and counts from the second number of them.
_MEMORY, _LEAST_SAMPLES = 2000, 100


class EchoDelay:
    """The report may be a noisy torque, with or without gravity, so only changes are compared."""

    def __init__(self, given: int, joints: int) -> None:
        self._given, self._samples = max(given, 0), 0
        self._changes, self._costs = np.zeros((_MOST_STEPS, joints)), np.zeros(_MOST_STEPS)
        self._last: tuple[Floats, Floats] | None = None

    @property
    def steps(self) -> int:
        """The delay, or the given one until the arm has shown it."""
        return int(self._costs.argmin()) if self._samples > _LEAST_SAMPLES else self._given

    def observe(self, sent: Floats, reported: Floats, scales: Floats) -> None:
        """Take the last period's command and report. `scales` are the joints' natural torques."""
        last, self._last = self._last, (sent, reported)
        if last is not None:
            self._changes[1:], self._changes[0] = self._changes[:-1], (sent - last[0]) / scales
            # A lag scores by how its changes go with the report's, so the noise favours none.
            agreement = self._changes @ ((reported - last[1]) / scales)
            self._costs -= agreement + self._costs / _MEMORY
            self._samples += 1
