"""Tunes the impedance baseline for each arm, on seeds that the scores do not use.

python -m benchmarks.force.tune ROBOTS
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.force.cases import ARMS, WipeCase
from reno_ros.demo.impedance import TUNING, Tuning
from reno_ros.errors import RenoError

SEEDS = (101, 102, 103)
# An earlier, longer search on our own arm ended near here.
START = Tuning(20.0, 1.6, 50.0, 35.0, 16.0, 0.1, 0.3, 1.0, 0.5)
# What the search found, by the arm and by whether the baseline has the calibration.
TUNINGS = {
    ("arm", False): TUNING,
    ("arm", True): Tuning(8.62, 2.25, 40.2, 20.8, 13.6, 0.168, 0.157, 0.822, 0.911),
    ("panda", False): Tuning(29.3, 1.83, 47.5, 21.2, 13.3, 0.0909, 0.241, 0.988, 0.588),
    ("panda", True): Tuning(12.8, 1.01, 7.61, 48.6, 13.6, 0.286, 0.241, 0.369, 0.919),
    ("ur5_robot", False): Tuning(25.4, 1.3, 38.6, 34.1, 7.88, 0.252, 0.223, 0.832, 0.252),
    ("ur5_robot", True): Tuning(22.0, 0.187, 3.92, 20.9, 19.5, 0.654, 0.311, 0.652, 1.18),
}
# A landing may be this many seconds later than the switched controller's.
LATE = 0.05
# The newtons that a metre of path error costs, beyond 2 mm.
ASTRAY = 100.0


def cost(runs, tuning: Tuning) -> float:
    """The force error and the landing's overshoot count alike, in newtons."""
    total = 0.0
    for baseline, simulation, wiped in runs:
        try:
            wipe = baseline.run(simulation(), tuning)
        except (RenoError, np.linalg.LinAlgError):
            return np.inf
        late = max(wipe.time_to(share) - wiped.time_to(share) - LATE for share in (0.0, 0.8))
        total += ASTRAY * max(wipe.path_error - 0.002, 0.0)
        total += wipe.force_error + wipe.wanted * (wipe.overshoot + min(max(late, 0.0), 1.0))
    return total / len(runs)


def search(runs, best: Tuning, trials: int, seed: int) -> Tuning:
    """A (1 + 1) evolution strategy on the logarithms, which changes a few entries at a time."""
    random, step = np.random.default_rng(seed), 0.5
    least = cost(runs, best)
    for _ in range(trials):
        moves = step * random.standard_normal(len(best)) * (random.random(len(best)) < 0.4)
        tried = Tuning(*(float(f"{x:.3g}") for x in best * np.exp(moves)))
        if is_better := (found := cost(runs, tried)) < least:
            best, least = tried, found
        step = np.clip(step * (1.3 if is_better else 0.94), 0.15, 1.0)
    print(f"    {tuple(best)},  # {least:.2f} N", flush=True)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", type=Path)
    parser.add_argument("--trials", type=int, default=50)
    arguments = parser.parse_args()
    # Each arm's search begins where the last one's ended.
    best = {False: START, True: START}
    for number, name in enumerate(ARMS):
        cases = [WipeCase(name, arguments.robots, seed) for seed in SEEDS]
        wipes = [case.wipe(0.5) for case in cases]
        for is_calibrated in (False, True):
            print(name, "calibrated" if is_calibrated else "by the URDF")
            runs = [
                (case.baseline(is_calibrated), case.simulation, wipe)
                for case, wipe in zip(cases, wipes, strict=True)
            ]
            best[is_calibrated] = search(runs, best[is_calibrated], arguments.trials, number)


if __name__ == "__main__":
    main()
