"""Says how long ago a message was made, whether or not its sender's clock agrees with ours."""

import math
import time
from typing import Any

from reno_ros.signals.messages import stamp_of

# Stamps that once came this close to our clock, in seconds, are on our clock. Others belong to
# a replayed log or a simulator, and say nothing of age.
SAME_CLOCK = 1.0
# Two machines' clocks may drift apart by this many seconds a second.
CLOCK_DRIFT = 1e-3
# A least delay below this, in seconds, is taken as a true delay and not as a clock's offset.
TRUE_DELAY = 0.02
# The first messages may be a backlog, so no delay passes as an offset for this many seconds.
SETTLING = 1.0


class Delay:
    """Measures a delay above the least one seen, which cancels a constant clock offset."""

    def __init__(self) -> None:
        self.least, self._when, self._watched = math.inf, math.inf, 0.0

    def excess(self, sent: float, arrived: float, now: float) -> float:
        """Return the age at `now` of what was sent and arrived at these times."""
        elapsed, self._when = max(now - self._when, 0), now
        self._watched += elapsed
        self.least = min(self.least + CLOCK_DRIFT * elapsed, arrived - sent)
        is_offset = self.least < 0 or (self.least > TRUE_DELAY and self._watched > SETTLING)
        return now - sent - (self.least if is_offset else 0.0)


class Freshness:
    """The age of one topic's messages, by the middleware's times and by their own stamps."""

    def __init__(self) -> None:
        self._transport, self._stamps = Delay(), Delay()

    def of(self, message: Any, info: dict[str, Any], ros_now: float) -> float:
        """Return the age of a message that came with this information from the middleware."""
        now = time.time()
        arrived = info["received_timestamp"] * 1e-9 or now
        sent = info["source_timestamp"] * 1e-9 or arrived
        return self.age(stamp_of(message), ros_now, sent, arrived, now)

    def age(
        self, stamp: float | None, ros_now: float, sent: float, arrived: float, now: float
    ) -> float:
        """`stamp` and `ros_now` are ROS time, and the others the wall clock's, in seconds."""
        age = self._transport.excess(sent, arrived, now)
        if stamp is None or (abs(ros_now - stamp) > SAME_CLOCK and self._stamps.least == math.inf):
            return age
        return max(age, self._stamps.excess(stamp, max(ros_now, stamp), ros_now))
