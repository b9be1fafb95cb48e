"""Zoo robots with contact, against two baselines: `python -m benchmarks.control.zoo_contact`.

Each baseline is tuned on the very run that it is scored on. The switched MPC has its defaults.
"""

import argparse
from dataclasses import replace
from itertools import count, product

import numpy as np
from scipy.optimize import differential_evolution
from threadpoolctl import threadpool_limits

from benchmarks.control.zoo import tracked
from benchmarks.control.zoo_robots import LEAD_IN, ZooRobot
from reno_ros import Recording, identify
from reno_ros.arrays import Floats
from reno_ros.control.supervisor import Phase
from reno_ros.physics.zoo.robots import KINDS
from reno_ros.physics.zoo.sensors import Sensors
from reno_ros.signals.alignment import Sample

_WITH_CONTACT = ("wall", "walls", "hopper", "walker", "backlash")
# A faster robot takes too long to tune a baseline on.
_MOST_RATE = 250.0


def linear_error(robot: ZooRobot, recording: Recording) -> float:
    """The best of the MPC's tunings on one linear model, whose claims are taken on trust."""
    model = identify(recording, modes=1, horizon=0)
    quality = replace(model.quality, inputs_excited=True, bounded=True, skills=())
    model = replace(model, quality=quality, certificate=replace(model.certificate, verdict="yes"))
    errors = [
        tracked(robot, model, smoothing=smoothing, disturbance_gain=gain, model_timeout=60).error
        for smoothing, gain in product((0.1, 1.0), (0.1, 0.3, 1.0))
    ]
    return float(np.nanmin([*errors, np.inf]))


def pid_error(robot: ZooRobot, tuning: Floats) -> float:
    """A PID for each joint, with the same limits and samples, that sees the reference ahead.

    `tuning` has the logs of factors on the safe spring's stiffness and damping, the log of the
    integral's rate, and the seconds of lead.
    """
    bench, settings, reference = robot.tracking_bench(), robot.settings, robot.reference()
    supervisor, (stiffer, damper, rate) = bench.supervisor, 10 ** tuning[:3]
    history, layout, limits = supervisor.history, supervisor.layout, supervisor.law.limits
    stiffness, damping = stiffer * settings.each("stiffness"), damper * settings.each("damping")
    positions, velocities = (each[layout.motors] for each in (layout.positions, layout.velocities))
    times = np.arange(round(reference.times[-1] / history.period) + 2) * history.period
    wanted, speeds = reference.at(times + tuning[3])
    wanted = (
        history.state[positions]
        + (wanted - history.state[positions]) * np.minimum(times / LEAD_IN, 1)[:, None]
    )
    integral, supervisor.phase = settings.each("safe_effort"), Phase.SAFE

    def answer(sample: Sample) -> None:
        if history.add(sample):
            pull = stiffness * (wanted[bench.plant.row] - history.state[positions])
            integral[:] = np.clip(
                integral + rate * history.period * pull, limits.input_min, limits.input_max
            )
            effort = (
                integral + pull + damping * (speeds[bench.plant.row] - history.smoothed[velocities])
            )
            bench.command = limits.allowed(effort, bench.command, history.period)

    bench.answer = answer
    bench.run(LEAD_IN - bench.time)
    scored = bench.run(reference.times[-1] - LEAD_IN)
    return float(np.nan_to_num(robot.error(scored.times, scored.positions), nan=np.inf))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=6000, help="the first seed")
    parser.add_argument("--robots", type=int, default=9)
    arguments, rows = parser.parse_args(), []
    threadpool_limits(1)
    print(
        "Seed, kind, and the errors of the switched MPC, the linear MPC and the PID, in % of swing"
    )
    for seed in count(arguments.first):
        rate = Sensors.draw(np.random.default_rng([seed, 0])).rate
        if KINDS[seed % len(KINDS)] not in _WITH_CONTACT or rate > _MOST_RATE:
            continue
        robot = ZooRobot(seed)
        bench, stretch = robot.explore()
        switched = tracked(robot, identify(bench.recording(stretch))).error
        if np.isnan(switched):
            print(seed, robot.kind, "refused")
            continue
        pid = differential_evolution(
            lambda tuning, robot=robot: pid_error(robot, tuning),
            [(-0.3, 1.7), (-0.3, 0.8), (-0.5, 1.5), (0, 0.04)],
            popsize=3,
            maxiter=7,
            polish=False,
            seed=0,
        ).fun
        rows.append((switched, linear_error(robot, bench.recording(stretch)), pid))
        print(seed, robot.kind, *(f"{100 * error:.3g}" for error in rows[-1]), flush=True)
        if len(rows) == arguments.robots:
            break
    errors = np.array(rows)
    for name, ratios in zip(("linear MPC", "PID"), errors.T[1:] / errors.T[0], strict=True):
        low, median, high = np.percentile(ratios, [0, 50, 100], method="nearest")
        print(f"Error of the {name} over the switched MPC's: {median:.2g} ({low:.2g}–{high:.2g})")


if __name__ == "__main__":
    main()
