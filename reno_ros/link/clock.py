"""Maps a device's free-running counter to the host's time."""

from collections import deque
from statistics import median

from reno_ros.link.frames import TIME_WRAP

# Twice the error of a ceramic resonator, and that of a trimmed RC oscillator.
MOST_DRIFT = 0.01
# The drift is the slope through the quickest arrival of each block, over the last blocks.
BLOCK_SECONDS = 0.5
BLOCKS = 60
_LEAST_BLOCKS = 4
# How far the measured drift may be wrong. The stamps creep forward by this, until an arrival
# pushes them back.
_DRIFT_DOUBT = 2e-4
# A block whose quickest arrival is this many seconds late is a backlog. Three in a row are a jump.
_LONGEST_LAG = 0.05
_LAGGING_BLOCKS = 3


class DeviceClock:
    """Stamps follow the quickest arrivals, since a link delays samples but never hastens one.

    So a stamp is late by the link's least delay, is free of its jitter, and never lies after its
    arrival. `tick` is the counter's unit in seconds, and `unwrapped` its last value in seconds.
    """

    _stamp: float
    _device_time: float
    _catch_up: float
    _lagging: int

    def __init__(self, tick: float = 1e-6) -> None:
        self._tick = tick
        self._count: int | None = None
        self.unwrapped = 0.0
        self.restarts = 0
        self._begin(0.0)

    def stamp(self, count: int, received: float) -> float:
        """Return the host's time at the counter's value `count`, which arrived at `received`."""
        last, self._count = self._count, count
        elapsed = (count - (last or 0)) % TIME_WRAP * self._tick
        goes_on = last is not None and elapsed < self._tick * TIME_WRAP / 2
        self.unwrapped = self.unwrapped + elapsed if goes_on else count * self._tick
        arrival = received - self._origin
        # A counter that went back looks like one that went far ahead.
        has_jumped = self._stamp + elapsed > arrival + _LONGEST_LAG
        if last is None or has_jumped or self._lagging >= _LAGGING_BLOCKS:
            self.restarts += last is not None
            self._begin(received)
            return received
        self._device_time += elapsed
        doubt = _DRIFT_DOUBT if len(self._minima) >= _LEAST_BLOCKS else MOST_DRIFT
        self._stamp = min(
            self._stamp + elapsed * (1 + self.drift + doubt + self._catch_up), arrival
        )
        self._note(arrival)
        return self._origin + self._stamp

    def _begin(self, origin: float) -> None:
        # Times count from here: summed at the size of a date, their rounding would be a drift.
        self._origin, self.drift = origin, 0.0
        self._stamp = self._block_start = self._catch_up = self._last_lag = self._device_time = 0.0
        self._lagging = 0
        self._block: list[tuple[float, float, float]] = []
        self._minima: deque[tuple[float, float]] = deque(maxlen=BLOCKS)

    def _note(self, arrival: float) -> None:
        self._block.append((arrival - self._stamp, self._device_time, arrival))
        if arrival - self._block_start < BLOCK_SECONDS:
            return
        lag, *quickest = min(self._block)
        self._block, self._block_start = [], arrival
        self._lagging = self._lagging + 1 if lag > _LONGEST_LAG else 0
        # What even the quickest arrivals of two blocks lag by is the stamps' error, not the link's.
        self._catch_up = min(min(lag, self._last_lag) / BLOCK_SECONDS, 2 * MOST_DRIFT)
        self._last_lag = lag
        self._minima.append((quickest[0], quickest[1]))
        if len(self._minima) >= _LEAST_BLOCKS:
            points = list(self._minima)
            pairs = zip(points, points[len(points) // 2 :], strict=False)
            rates = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in pairs if b[0] > a[0]]
            self.drift = min(max(median(rates or [1.0]) - 1, -MOST_DRIFT), MOST_DRIFT)
