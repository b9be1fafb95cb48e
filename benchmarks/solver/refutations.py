"""The cost of a "no": two modes are asked for, and the data has three."""

from importlib.util import find_spec

from benchmarks.solver.baselines import plain_tree
from benchmarks.solver.systems import DWELL, EPS, GAMMA, TAU, switched_samples
from benchmarks.solver.timing import (
    checked_tree,
    geometric_mean,
    print_header,
    print_row,
    seconds_to,
    timed,
)
from reno_ros import solve
from reno_ros.solver.centres.recentre import CENTRES
from reno_ros.solver.checker import verify

LIMIT = 30.0
SYSTEMS = 3
DWELLING_SYSTEMS = 10


def unconditional(seed):
    print_header("p = d", "Solve and verify, ms", "Plain tree, ms", "÷ ours")
    for columns in (2, 4, 6):
        systems = [switched_samples(seed + k, 1000, columns, 3) for k in range(SYSTEMS)]
        seconds = [
            [seconds_to("no", method, system, 2, LIMIT) for method in (checked_tree, plain_tree)]
            for system in systems
        ]
        ours, plain = 1e3 * geometric_mean(seconds, axis=0)
        print_row(columns, ours, plain, plain / ours)


def dwelling(seed):
    print_header("Dwell (14 states, 7 inputs)", "Refuted", "Mean nodes", "Most nodes", "ms")
    for dwell in (10, 20, DWELL):
        nodes, seconds, refuted = [], [], 0
        for k in range(DWELLING_SYSTEMS):
            x, y, *_ = switched_samples(seed + k, 2000, 14, 3, dwell, inputs=7)
            spent, result = timed(solve, x, y, 2, EPS, TAU, GAMMA, LIMIT, dwell=dwell)
            refuted += verify(result.certificate, x, y).startswith("no")
            nodes.append(result.nodes)
            seconds.append(spent)
        mean = sum(nodes) / len(nodes)
        print_row(
            dwell, f"{refuted} of {len(nodes)}", mean, max(nodes), 1e3 * geometric_mean(seconds)
        )


def centres(seed):
    print_header("Centre (p = d = 4)", "Nodes", "ms")
    systems = [switched_samples(seed + k, 1000, 4, 3) for k in range(SYSTEMS)]
    for centre in CENTRES:
        if centre == "ellipsoid" and not find_spec("clarabel"):
            continue
        runs = [timed(solve, x, y, 2, timeout=None, centre=centre) for x, y, *_ in systems]
        print_row(centre, *geometric_mean([(found.nodes, 1e3 * s) for s, found in runs], axis=0))


def run(options):
    unconditional(options.seed)
    dwelling(options.seed)
    centres(options.seed)
