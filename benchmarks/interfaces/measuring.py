"""A row of the table, and how a call and a process are measured."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

# Rounds go on for this long, and the least time of each side counts.
ROUNDS_SECONDS = 1.5

# The input in words, our call, and the floor's name and call.
Case = tuple[str, Callable[[], object], str, Callable[[], object]]


class Row(NamedTuple):
    """Times are in seconds."""

    feature: str
    input: str
    time: float
    floor: str
    floor_time: float
    megabytes: float

    def __str__(self) -> str:
        ours, floor = (f"{1e3 * t:,.{0 if t > 0.1 else 2}f}" for t in (self.time, self.floor_time))
        cells = self.feature, self.input, ours, self.floor, floor
        return f"| {' | '.join(cells)} | {self.time / self.floor_time:.2f} | {self.megabytes:.0f} |"


def side_by_side(*calls: Callable[[], object]) -> list[float]:
    """Return each call's least wall time, over at least two rounds."""
    rounds, end = [], time.monotonic() + ROUNDS_SECONDS
    while len(rounds) < 2 or time.monotonic() < end:
        marks = [time.perf_counter()]
        for call in calls:
            call()
            marks.append(time.perf_counter())
        rounds.append([later - mark for mark, later in pairwise(marks)])
    return [min(times) for times in zip(*rounds, strict=True)]


def megabytes(pid: int | str = "self", field: str = "VmHWM") -> float:
    """Read a size from the process's status: by default its peak resident memory."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def cpu_seconds(pid: int) -> float:
    """Of all the process's threads, without its children."""
    return time.clock_gettime((~pid << 3) | 2)  # What clock_getcpuclockid returns on Linux.


def finished(command: Sequence[object]) -> float:
    """Run a command, and return its peak memory in MB, or this process's if that is larger."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return usage.ru_maxrss / 1024
