"""The soaks' view of the nodes' processes."""

import subprocess

import numpy as np

from benchmarks.interfaces.measuring import megabytes
from reno_ros.nodes.launcher import NodeLauncher


def worker_of(launcher: NodeLauncher) -> int:
    pid = launcher.processes["identifier"].pid
    return int(subprocess.check_output(["pgrep", "--parent", str(pid)]))


def memory(launcher: NodeLauncher) -> dict[str, float]:
    pids = {name: process.pid for name, process in launcher.processes.items()}
    pids["worker"] = worker_of(launcher)
    # Not all resident memory: the kernel takes back libraries' pages, which would hide a leak.
    return {name: megabytes(p, "RssAnon") + megabytes(p, "VmSwap") for name, p in pids.items()}


def growth(readings: list[dict[str, float]]) -> str:
    lines, few = [], min(max(len(readings) // 3, 1), 8)
    for name in readings[0]:
        sizes = [reading[name] for reading in readings]
        first, last = np.median(sizes[:few]), np.median(sizes[-few:])
        words = f"{first:.1f} MB after warm-up, {last:.1f} at the end, {last / first - 1:+.1%}"
        lines.append(f"{name}: {words}")
    return "\n".join(lines)
