"""How many centre problems from recorded logs does OSQP decide without HiGHS?"""

from collections import Counter

import numpy as np

from benchmarks.contact.datasets import all_datasets
from benchmarks.solver.timing import print_header, print_row
from reno_ros.signals.cleaning import clean
from reno_ros.signals.pairs import Sampling
from reno_ros.signals.steps import Stepper, Steps
from reno_ros.signals.timing import Timing
from reno_ros.solver.incremental import IncrementalSolver

MODES = 2
NODES = 200
# The share of samples that each output's tube holds under the guide. Every tube is too narrow
# for the guide as it stands, so that polytopes are nearly empty and hard to decide.
HELD_SHARES = (0.99, 0.999)


def regression(recordings):
    """Return x = [state, input, 1] and y = the state's change, in the log's own units."""
    steps = Steps.join(
        [Stepper(log.channels).push(log.times, log.states, log.applied)[1] for log in recordings]
    )
    timing = Timing.measure(steps)
    pairs = Sampling(timing).whole_pairs(clean(steps, timing)[0])
    return np.column_stack([pairs.points, np.ones(len(pairs))]), pairs.changes


def least_squares_guide(x, y):
    """Return k-LinReg's matrices, grown from the one-mode fit, and each sample's residual."""
    residuals = y - x @ np.linalg.lstsq(x, y, rcond=None)[0]
    units = residuals.std(axis=0)
    energies = ((residuals / units) ** 2).sum(axis=1)
    labels = (energies > np.median(energies)).astype(int)
    for _ in range(10):
        matrices = np.array(
            [np.linalg.lstsq(x[labels == j], y[labels == j], rcond=None)[0].T for j in range(MODES)]
        )
        residuals = y - x @ matrices.transpose(0, 2, 1)
        labels = ((residuals / units) ** 2).sum(axis=2).argmin(axis=0)
    return matrices, np.abs(residuals[labels, np.arange(len(x))])


def searches(x, y):
    """Yield the results of guided, unguided and dwelling searches."""
    guide, residuals = least_squares_guide(x, y)
    for share in HELD_SHARES:
        tau = np.quantile(residuals, share, axis=0)
        for is_guided, dwell in ((True, 1), (False, 1), (False, 10)):
            outliers = int((1 - share) * len(x)) if is_guided else 0
            solver = IncrementalSolver(
                MODES, tau=tau, tau_gap=1.25, window=len(x), outliers=outliers, dwell=dwell
            )
            solver.add(x, y)
            if is_guided:
                solver.guide(guide)
            yield solver.solve(max_nodes=NODES)


def run(options):
    centres, fallbacks = Counter(), Counter()
    for name, load in all_datasets(options.data).items():
        for result in searches(*regression(load().train)):
            for group in (name.split()[0], "all"):
                centres[group] += result.centres
                fallbacks[group] += result.fallbacks
    print_header("Logs", "Centre problems", "Fallbacks", "Decided by OSQP")
    for group in sorted(+centres, key="all".__eq__):
        decided = 1 - fallbacks[group] / centres[group]
        print_row(group, f"{centres[group]:,}", fallbacks[group], f"{decided:.2%}")
