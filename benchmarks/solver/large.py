"""Long logs: the race with k-LinReg at N = 100,000, and growth up to N = 1,000,000."""

import tracemalloc
from functools import partial

import numpy as np

from benchmarks.solver.baselines import k_linreg
from benchmarks.solver.systems import SWITCHING, switched_samples
from benchmarks.solver.timing import (
    checked_tree,
    geometric_mean,
    print_header,
    print_row,
    seconds_to,
    tree,
)

LIMIT = 10.0
SYSTEMS = 4
SIZES = ((2, 2), (2, 5), (4, 3), (8, 4), (12, 2), (12, 5))
# Subsamples of 16, 40 and 100 for each regressor and mode run within noise of each other.
METHODS = (tree, checked_tree, k_linreg, partial(k_linreg, subsample=40))


def race(seed):
    print_header(
        "d", "m", "Solve, ms", "Solve and verify, ms", "k-LinReg, ms", "÷ solve and verify",
        "Subsampled k-LinReg, ms", "÷ solve", "÷ solve and verify",
    )  # fmt: skip
    for states, modes in SIZES:
        seconds = []
        for k, dwell in enumerate([*SWITCHING.values()] * SYSTEMS):
            system = switched_samples(seed + k, 100_000, states, modes, dwell)
            seconds.append([seconds_to("yes", f, system, modes, LIMIT) for f in METHODS])
        solved, checked, full, subsampled = 1e3 * geometric_mean(seconds, axis=0)
        print_row(
            states, modes, solved, checked, full, full / checked,
            subsampled, subsampled / solved, subsampled / checked,
        )  # fmt: skip


def growth(seed):
    states, modes = SIZES[-1]
    print_header(f"N (d = {states}, m = {modes})", "ms", "µs a sample", "MB", "Bytes a sample")
    for count in (10_000, 100_000, 300_000, 1_000_000):
        system = switched_samples(seed, count, states, modes)
        run_once = partial(seconds_to, "yes", checked_tree, system, modes, LIMIT)
        seconds = np.median([run_once() for _ in range(5)])
        tracemalloc.start()
        run_once()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(f"{count:,}", 1e3 * seconds, 1e6 * seconds / count, peak / 1e6, peak / count)


def run(options):
    race(options.seed)
    growth(options.seed)
