"""Finds a table's time column by its name, and says how to read it as seconds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats

_UNITS_PER_SECOND = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e6),
    **dict.fromkeys(("ns", "nsec", "nsecs", "nanosec", "nanos", "nanoseconds"), 1e9),
}
# In order of preference. Names are compared in lower case, with punctuation taken out.
# `rostopic echo -p` has both its receive time and the stamp, and a bag is read by its stamps.
_TIME_WORDS: tuple[str, ...] = (
    "fieldheaderstamp",
    "time",
    "timestamp",
    "t",
    "stamp",
    "headerstamp",
    "datetime",
    "elapsed",
)
_TIME_WORDS += ("elapsedtime", "simtime", "rostime", "date", "")
# Seconds since 1970 stay below this until the year 5138, so larger stamps are in a finer unit.
_LARGEST_EPOCH = 1e11


@dataclass(frozen=True)
class TimeColumn:
    """The column's index, its unit if the name gives one, and a column of nanoseconds to add."""

    index: int
    per_second: float | None = None
    nanoseconds: int | None = None

    @classmethod
    def find(cls, header: Sequence[str]) -> "TimeColumn | None":
        """Return the time column of a header row, or None if the row names none."""
        keys = [re.sub(r"[\W_]", "", name.casefold()) for name in header]
        if not any(key[:1].isalpha() for key in keys):
            return None
        for word in _TIME_WORDS:
            if word and word in keys:
                return cls(keys.index(word))
            # Alone, the short units are too likely to name something else.
            found = [
                (keys.index(word + unit), per_second)
                for unit, per_second in _UNITS_PER_SECOND.items()
                if word + unit in keys and len(word + unit) > (1 if word else 2)
            ]
            if found:
                index, per_second = found[0]
                rest = [i for i, finer in found if finer == 1e9 and per_second == 1]
                return cls(index, per_second, rest[0] if rest else None)
        return None

    def seconds(self, values: Floats) -> Floats:
        """Convert the column's numbers to seconds."""
        per_second = self.per_second
        if per_second is None:
            per_second, largest = 1.0, np.abs(values[np.isfinite(values)]).max(initial=0)
            while largest / per_second > _LARGEST_EPOCH:
                per_second *= 1e3
        return values / per_second
