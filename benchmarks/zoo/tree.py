"""What is lost without the tree, after a robot changes: `python -m benchmarks.zoo.tree`.

Each robot streams for 15 s. Then its motors grow 15% weaker, and it streams for 10 s more.
"""

from dataclasses import replace
from itertools import count, islice
from unittest.mock import patch

import numpy as np

from benchmarks.solver.timing import print_header, print_row
from benchmarks.zoo.pool import in_parallel
from reno_ros import OnlineIdentifier
from reno_ros.physics.zoo.robots import KINDS, zoo_run
from reno_ros.physics.zoo.sensors import Sensors
from reno_ros.solver.incremental import IncrementalSolver

ROBOTS, RATE, CHANGE_SECONDS, STRENGTH = 16, 200, 15, 0.85
# It has recovered once a whole second has at most this share of invalid answers.
RECOVERED = 0.02


def aftermath(seed):
    """Return the invalid answers after the change, and the seconds until it has recovered."""
    log = zoo_run(seed, Sensors(RATE)).recording
    log = replace(
        log, inputs=log.inputs / np.where(log.times < CHANGE_SECONDS, 1, STRENGTH)[:, None]
    )
    identifier = OnlineIdentifier(log.channels.state, log.channels.input, background=False)
    rows = zip(log.times, log.states, log.applied, strict=True)
    invalid = np.array([not identifier.update(*row).valid for row in rows])[CHANGE_SECONDS * RATE :]
    bad = np.flatnonzero(
        np.convolve(invalid, np.ones(RATE) / RATE)[: len(invalid)] * invalid > RECOVERED
    )
    counts = identifier.counts
    return invalid.sum(), bad.max(initial=0) / RATE, counts["tree repairs"], counts["repairs kept"]


def without_the_tree(seed):
    solve = IncrementalSolver.solve
    with patch.object(IncrementalSolver, "solve", lambda self, max_nodes: solve(self, max_nodes=0)):
        return aftermath(seed)


def main():
    seeds = list(
        islice((s for s in count(800_000) if KINDS[s % len(KINDS)] in ("wall", "walls")), ROBOTS)
    )
    print_header(
        "", "Steps unexplained, mean", "Seconds to recover, mean", "Repairs", "Kept over a refit"
    )
    for name, run in (("With the tree", aftermath), ("Without", without_the_tree)):
        steps, seconds, repairs, kept = np.array(in_parallel(run, seeds)).T
        print_row(
            name,
            f"{steps.mean():.1f}",
            f"{seconds.mean():.2f}",
            int(repairs.sum()),
            int(kept.sum()),
        )


if __name__ == "__main__":
    main()
