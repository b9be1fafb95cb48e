"""The controller on zoo robots, in simulated time: `python -m benchmarks.control.zoo`."""

import argparse
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.control.bench import harm
from benchmarks.control.zoo_robots import LEAD_IN, ZooRobot, plant_seeds
from reno_ros import RenoError, SwitchedModel, identify
from reno_ros.control.supervisor import Phase
from reno_ros.physics.zoo.robots import KINDS

# A robot tracks if it stays enabled, with an RMS error within this share of its joints' swing.
TRACKS = 0.02
_STOP_SECONDS = 0.5


class Outcome(NamedTuple):
    """`error` is a share of the swing, and `trespass` of the limits' range."""

    verdict: str
    reason: str
    error: float
    trespass: float
    saturated: float


def tracked(robot: ZooRobot, model: SwitchedModel, **changes: Any) -> Outcome:
    """Enable it, follow the reference, and then disable it."""
    bench, reference = robot.tracking_bench(**changes), robot.reference()
    try:
        bench.enable(model)
    except RenoError as error:
        return Outcome("refused", str(error), np.nan, 0.0, 0.0)
    supervisor, start = bench.supervisor, bench.time
    supervisor.follow(reference)
    lead, scored = bench.run(LEAD_IN - start), bench.run(reference.times[-1] - LEAD_IN)
    error = robot.error(scored.times, scored.positions)
    verdict = "tracks" if error <= TRACKS else "lags"
    verdict, reason = (
        (verdict, "") if supervisor.phase is Phase.TRACKING else ("fell back", supervisor.reason)
    )
    supervisor.disable()
    return Outcome(verdict, reason, error, *harm(bench, lead, scored, bench.run(_STOP_SECONDS)))


def outcome(seed: int) -> Outcome:
    """Excite a robot, identify it, and track. The harm is the worst of all that."""
    robot = ZooRobot(seed)
    bench, stretch = robot.explore()
    trespass, saturated = harm(bench, stretch)
    try:
        if bench.supervisor.is_fault:
            raise RenoError(f"while exciting, {bench.supervisor.reason}")
        found = tracked(robot, identify(bench.recording(stretch)))
    except RenoError as error:
        found = Outcome("fell back", str(error), np.nan, 0.0, 0.0)
    worst = max(trespass, found.trespass), max(saturated, found.saturated)
    return Outcome(*found[:3], *worst)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=5000, help="the first seed")
    parser.add_argument("--robots", type=int, default=200)
    arguments = parser.parse_args()
    threadpool_limits(1)
    by_kind: dict[str, list[Outcome]] = {}
    for seed in plant_seeds(arguments.first, arguments.robots):
        kind, found = KINDS[seed % len(KINDS)], outcome(seed)
        print(seed, kind, found.verdict, *(f"{n:.4f}" for n in found[2:]), found.reason, flush=True)
        by_kind.setdefault(kind, []).append(found)
    by_kind["all"] = [each for own in by_kind.values() for each in own]
    verdicts = "tracks", "lags", "refused", "fell back"
    print(
        "| Kind | Robots |", " | ".join(verdicts), "| Median error | Past a limit | Saturated, s |"
    )
    for kind, own in by_kind.items():
        counts = Counter(each.verdict for each in own)
        error = np.median([each.error for each in own if each.verdict in verdicts[:2]] or [np.nan])
        trespass, saturated = np.max([each[3:] for each in own], axis=0)
        cells = len(own), *(counts[v] for v in verdicts), f"{error:.2%}", f"{trespass:.0%}"
        print(f"| {kind} |", *(f"{cell} |" for cell in cells), f"{saturated:.2f} |")


if __name__ == "__main__":
    main()
