"""The paper's microbenchmarks: the time to a "yes" as N, d and m grow."""

import numpy as np

from benchmarks.solver.baselines import big_m_milp, k_linreg, plain_tree
from benchmarks.solver.plot import plot_sweeps
from benchmarks.solver.systems import SWITCHING, switched_samples
from benchmarks.solver.timing import (
    checked_tree,
    geometric_mean,
    print_header,
    print_row,
    seconds_to,
)

LIMIT = 1.5
SYSTEMS = 2
BASE = {"N": 1000, "d": 3, "m": 3}
SWEEPS = {"N": (100, 300, 1000, 3000), "d": (1, 2, 3, 4, 8), "m": (2, 3, 4, 5)}
METHODS = {
    "reno_ros": checked_tree,
    "plain tree": plain_tree,
    "MILP": big_m_milp,
    "k-LinReg": k_linreg,
}


def measure(seed, size, dwell):
    """Return the seconds of each method on each system, as (systems, methods)."""
    count, states, modes = size
    systems = [switched_samples(seed + k, count, states, modes, dwell) for k in range(SYSTEMS)]
    return np.array(
        [
            [seconds_to("yes", f, system, modes, LIMIT) for f in METHODS.values()]
            for system in systems
        ]
    )


def run(options):
    seconds, curves = {}, {}
    for switching, dwell in SWITCHING.items():
        for axis, values in SWEEPS.items():
            keys = [(tuple({**BASE, axis: value}.values()), dwell) for value in values]
            for key in keys:
                if key not in seconds:
                    seconds[key] = measure(options.seed + SYSTEMS * len(seconds), *key)
            means = np.array([geometric_mean(seconds[key], axis=0) for key in keys])
            curves[switching, axis] = values, dict(zip(METHODS, means.T, strict=True))
    runs = np.vstack([times for (size, _), times in seconds.items() if size[2] >= 3])
    print_header(f"{len(runs)} problems with m ≥ 3", "ms", "÷ ours", "Time-outs")
    for name, times in zip(METHODS, runs.T, strict=True):
        ratio = geometric_mean(times / runs[:, 0])
        print_row(name, 1e3 * geometric_mean(times), ratio, int((times >= LIMIT).sum()))
    if options.plot:
        plot_sweeps(curves, BASE, LIMIT, options.plot)
