"""The bounds that every command keeps to."""

from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats


@dataclass(frozen=True, eq=False)
class Limits:
    """Bounds for each input, its largest change a second, and bounds for each state channel.

    The inputs' are hard. The state's may be infinite, and an MPC exceeds them only if it must.
    """

    input_min: Floats
    input_max: Floats
    slew: Floats
    state_min: Floats
    state_max: Floats

    def __post_init__(self) -> None:
        # A strided array would make numba compile again, while the robot moves.
        for name, values in vars(self).items():
            object.__setattr__(self, name, np.ascontiguousarray(values, float))

    def allowed(self, wanted: Floats, last: Floats, seconds: float) -> Floats:
        """Return the nearest command to `wanted` that may follow `last` after this long."""
        reach = self.slew * seconds
        slewed = np.minimum(np.maximum(wanted, last - reach), last + reach)
        return np.minimum(np.maximum(slewed, self.input_min), self.input_max)
