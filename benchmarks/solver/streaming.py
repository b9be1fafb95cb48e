"""An incremental update, against solving the same window again."""

import numpy as np

from benchmarks.solver.systems import DWELL, EPS, GAMMA, TAU, switched_samples
from benchmarks.solver.timing import print_header, print_row, timed
from reno_ros import solve
from reno_ros.solver.incremental import IncrementalSolver

MODES = 3
BATCH = 20
UPDATES = 500


def stream(seed, window, states, has_new_mode):
    """Return x and y. A new mode first shows once half of the updates are done."""
    count = window + BATCH * UPDATES
    x, y, _, labels = switched_samples(seed, 2 * count, states, MODES, DWELL)
    is_kept = np.ones(len(x), bool)
    if has_new_mode:
        is_old = labels < MODES - 1
        is_kept = is_old | (np.cumsum(is_old) >= window + BATCH * UPDATES // 2)
    return x[is_kept][:count], y[is_kept][:count]


def measure(x, y, window):
    """Return the mean seconds of an update, of a fresh solve, and of one told the answer."""
    solver = IncrementalSolver(MODES, EPS, TAU, gamma=GAMMA, window=window)
    solver.add(x[:window], y[:window])
    solver.solve()
    ends = range(window + BATCH, len(x) + 1, BATCH)

    def update(end):
        solver.add(x[end - BATCH : end], y[end - BATCH : end])
        return fitted(solver.solve())

    def again(end, proposal=None):
        rows = slice(end - window, end)
        return fitted(solve(x[rows], y[rows], MODES, EPS, TAU, GAMMA, None, proposal=proposal))

    updating, answers = timed(lambda: [update(end) for end in ends])
    fresh, _ = timed(lambda: [again(end) for end in ends])
    told, _ = timed(lambda: [again(*pair) for pair in zip(ends, answers, strict=True)])
    return np.array([updating, fresh, told]) / len(ends)


def fitted(result):
    if result.verdict != "yes":
        raise RuntimeError(f"a stream that fits got {result.verdict!r}")
    return result.matrices


def run(options):
    print_header(
        "Stream", "Window", "d", "Update, µs", "Solve again, µs", "÷ update",
        "Solve again, told the answer, µs", "÷ update",
    )  # fmt: skip
    for name, has_new_mode in (("steady", False), ("new mode", True)):
        for window, states in ((2000, 4), (10_000, 4), (10_000, 12)):
            x, y = stream(options.seed, window, states, has_new_mode)
            update, fresh, told = 1e6 * measure(x, y, window)
            print_row(
                name, f"{window:,}", states, update, fresh, fresh / update, told, told / update
            )
