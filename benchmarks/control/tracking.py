"""Tracking through contact, in simulated time: `python -m benchmarks.control.tracking`.

Every controller is tuned by the same search on the same seeds, and scored on ten others.
"""

import argparse
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import differential_evolution
from threadpoolctl import threadpool_limits

from benchmarks.control.rig import CHANNELS, RATE, Rig, Trace
from reno_ros import RenoError, SwitchedModel, identify
from reno_ros.arrays import Floats
from reno_ros.control.reference import Reference
from reno_ros.demo import baseline, presses
from reno_ros.physics import padded_finger
from reno_ros.signals.alignment import Sample

TUNING_SEEDS = (100, 101)
SCORED_SEEDS = range(200, 210)
DEPTHS = 0.8e-3, 1.6e-3
APPROACH_SECONDS = 0.4

Start = Callable[[int, Floats], Rig]


class Score(NamedTuple):
    error: float
    force_error: float
    peak_force: float
    wanted_force: float


@cache
def explored(seed: int) -> Trace:
    return Rig(seed).explore()


@cache
def identified(seed: int) -> SwitchedModel:
    return identify(explored(seed).recording())


@cache
def _plain(seed: int) -> SwitchedModel:
    return baseline.single_linear(explored(seed).recording())


def single_linear(seed: int, contact_weight: float) -> SwitchedModel:
    return baseline.single_linear(explored(seed).recording(), contact_weight, _plain(seed))


def mpc(seed: int, model: SwitchedModel, tuning: Floats) -> Rig:
    smoothing, gain, horizon, log_seconds = tuning
    rig = Rig(
        seed + 1000,
        smoothing=10**smoothing,
        disturbance_gain=gain,
        horizon=round(horizon),
        tracked=("*/position", "*/velocity"),
        weights=(1.0, 100**log_seconds),
    )
    rig.enable(model)
    return rig


def default_mpc(seed: int, tuning: Floats) -> Rig:
    rig = Rig(seed + 1000)
    rig.enable(identified(seed))
    return rig


def demo_baseline(seed: int, tuning: Floats) -> Rig:
    rig = Rig(seed + 1000, **baseline.TUNING)
    rig.enable(single_linear(seed, baseline.CONTACT_WEIGHT))
    return rig


class PidRig(Rig):
    """A PID for each joint, with the same limits and delay, that also sees the reference ahead."""

    def __init__(self, seed: int, tuning: Floats) -> None:
        self._reference: Reference | None = None
        super().__init__(seed + 1000)
        self._gains, self._lead = 10 ** tuning[:6].reshape(3, 2), tuning[6] / RATE
        self._limits = self.supervisor.settings.limits(CHANNELS.state)
        self._integral = self.command

    def follow(self, reference: Reference) -> None:
        self._reference = reference

    def answer(self, sample: Sample) -> Floats | None:
        if self._reference is None:
            return None
        errors = np.array(self._reference.at(self.time + self._lead)) - np.reshape(
            sample.state, (2, 2)
        )
        proportional, derivative, integral = self._gains
        self._integral = self._limits.allowed(
            self._integral + integral * errors[0] / RATE, self._integral, 1
        )
        wanted = self._integral + proportional * errors[0] + derivative * errors[1]
        return self._limits.allowed(wanted, self.command, 1 / RATE)


# log smoothing, disturbance gain, horizon, and the log of the seconds that weigh a velocity.
_MPC_RANGES = [(-1, 3), (0, 1), (3, 20), (-4, -0.5)]
CONTROLLERS: dict[str, tuple[Start, list[tuple[float, float]]]] = {
    "Switched MPC, defaults": (default_mpc, []),
    "Switched MPC, tuned": (lambda seed, x: mpc(seed, identified(seed), x), _MPC_RANGES),
    "MPC on the best linear model, tuned": (
        lambda seed, x: mpc(seed, single_linear(seed, 10 ** x[4]), x[:4]),
        [*_MPC_RANGES, (-6, 2)],
    ),
    "MPC on the best linear model, as in the demo": (demo_baseline, []),
    "PID, tuned": (PidRig, [(-1, 1)] * 2 + [(-3.5, -1)] * 2 + [(-1, 2.5)] * 2 + [(0, 8)]),
}


def score(rig: Rig, seed: int, count: int) -> Score:
    depth = np.random.default_rng(seed).uniform(*DEPTHS)
    reference = presses.presses(rig.time + APPROACH_SECONDS, depth, count)
    rig.follow(reference)
    rig.run(APPROACH_SECONDS)
    trace = rig.run(count * presses.PRESS_SECONDS)
    angles = trace.states[:, :2]
    wanted, reached = (
        padded_finger.force(padded_finger.depth(q)) for q in (reference.at(trace.times)[0], angles)
    )
    return Score(
        presses.tracking_error(reference, trace.times, angles),
        float(np.sqrt(np.mean((reached - wanted) ** 2))),
        float(trace.forces.max()),
        float(wanted.max()),
    )


def tuned(start: Start, ranges: list[tuple[float, float]], trials: int) -> Floats:
    """Search with `trials` trials for each parameter."""

    def cost(tuning: Floats) -> float:
        try:
            return np.mean([np.log(score(start(s, tuning), s, 1).error) for s in TUNING_SEEDS])
        except RenoError:  # No tuning of this model was safe.
            return 0.0

    size = 5
    options = {"popsize": size, "maxiter": trials // size - 1, "polish": False, "tol": 0, "seed": 0}
    return differential_evolution(cost, ranges, **options).x if ranges else np.empty(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=60, help="tuning trials for each parameter")
    parser.add_argument("--only", default="", help="a word of the controllers' names")
    arguments = parser.parse_args()
    trials, only = arguments.trials, arguments.only
    threadpool_limits(1)
    print("| Controller | Error, mrad | Force error, N | Peak force ÷ wanted | Tuning |")
    print("|---|---|---|---|---|")
    for name, (start, ranges) in CONTROLLERS.items():
        if only.lower() not in name.lower():
            continue
        tuning = tuned(start, ranges, trials)
        scores = np.array([score(start(seed, tuning), seed, 3) for seed in SCORED_SEEDS])
        errors, force_errors, peaks, wanted = scores.T
        columns = (1e3 * errors, force_errors, peaks / wanted)
        cells = [f"{c.mean():.3g} ({c.min():.3g}–{c.max():.3g})" for c in columns]
        cells[-1] += f", {peaks.mean():.2f} N for {wanted.mean():.2f} N"
        print(f"| {name} | {' | '.join(cells)} | {tuning.round(2).tolist()} |", flush=True)


if __name__ == "__main__":
    main()
