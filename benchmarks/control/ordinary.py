"""A rail and a 3-link arm with ordinary sensors: `python -m benchmarks.control.ordinary`."""

import argparse
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.control.bench import Bench, harm
from reno_ros import RenoError, SwitchedModel, identify
from reno_ros.arrays import Floats
from reno_ros.control.settings import ControlSettings
from reno_ros.control.supervisor import Phase
from reno_ros.physics.zoo.chain import Chain, Drive
from reno_ros.physics.zoo.sensors import Sensors
from reno_ros.physics.zoo.tasks import Task, at_rest

_SECONDS = 30.0


class Mechanism(NamedTuple):
    """A robot, its config, and the middle and the swing of its motions."""

    chain: Chain
    settings: ControlSettings
    middle: Floats
    swings: Floats


def _rail() -> Mechanism:
    """1 kg, with a wall of 5 kN/m at 5 cm."""
    one, none = np.ones(1), np.zeros(1)
    wall = np.array([[0, 0, 1, 0.05, 5000, 20, 0.0]])
    chain = Chain(np.array([False]), none, none, one, none, none, 2 * one, none, 0.0, wall)
    settings = ControlSettings(
        joints=("j0",),
        input_min=(-50,),
        input_max=(50,),
        slew=(2500,),
        safe_behaviour="hold",
        safe_effort=(0,),
        stiffness=(150,),
        damping=(15,),
        limited=("*/position",),
        state_min=(-0.3,),
        state_max=(0.3,),
        excitation=(2.0,),
    )
    return Mechanism(chain, settings, none, 0.08 * one)


def _arm() -> Mechanism:
    """It reaches out sideways under gravity. Dry friction is 2% of each joint's limit."""
    most, none = np.array([60.0, 30.0, 10.0]), np.zeros(3)
    geometry = np.ones(3, bool), np.array([-0.6, 0.9, 0.6]), np.array([0.4, 0.3, 0.15])
    masses, armature = np.array([3.0, 2.0, 1.0]), np.array([0.1, 0.05, 0.02])
    chain = Chain(*geometry, masses, armature, none, most / 60, 0.02 * most, 9.81, np.zeros((0, 9)))
    settings = ControlSettings(
        joints=("j0", "j1", "j2"),
        input_min=-most,
        input_max=most,
        slew=50 * most,
        safe_behaviour="hold",
        safe_effort=at_rest(chain)[1],
        stiffness=(150, 50, 8),
        damping=(10, 3, 0.5),
        limited=("*/position",),
        state_min=(-1.0,),
        state_max=(1.0,),
        excitation=0.06 * most,
    )
    return Mechanism(chain, settings, none, np.full(3, 0.4))


RAIL, ARM = _rail(), _arm()
ENCODER = Sensors(200.0, 1e-5, "differenced")
# A filter at 30 Hz, and an encoder of 14 bits.
_FILTER_TIME, _ARM_STEP = 1 / (2 * np.pi * 30), 2 * np.pi / 2**14
CHANGES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "encoder": ({}, {}),
    "velocity filtered at 30 Hz": ({"velocity": "filtered", "filter_time": _FILTER_TIME}, {}),
    **{f"lag of {k}": ({"delay": k / 200}, {}) for k in range(1, 6)},
    "a fifth of the slew": ({}, {"slew": 0.2}),
    **{f"{rate} Hz": ({"rate": float(rate)}, {}) for rate in (100, 500, 1000)},
}
# What changes in the rail's config if it takes positions or velocities.
SERVOS: dict[str, dict[str, Any]] = {
    interface: {
        "command_interface": interface,
        "input_min": (-most,),
        "input_max": (most,),
        "slew": (slew,),
        "excitation": (excitation,),
        "safe_behaviour": "",
        **dict.fromkeys(("safe_effort", "stiffness", "damping"), ()),
    }
    for interface, most, slew, excitation in (
        ("position", 0.5, 1.0, 0.001),
        ("velocity", 1.0, 20.0, 0.02),
    )
}


def bench_of(rig: Mechanism, sensors: Sensors, seed: int = 0, **changes: Any) -> Bench:
    """Return the robot at rest. Under position or velocity commands it has a servo of 8 Hz."""
    (inertia, holding, _), rows = at_rest(rig.chain), round(_SECONDS * sensors.rate)
    settings, count = replace(rig.settings, **changes), len(holding)
    pace = 10.0 if settings.command_interface == "effort" else 50.0
    steady = np.tile(rig.middle, (rows, 1)), np.tile(holding, (rows, 1))
    drive = Drive(
        pace**2 * inertia, 1.4 * pace * inertia, *steady, np.zeros((rows, 2)), np.zeros(rows)
    )
    task = Task(rig.chain, drive, np.ones(count), np.ones(count, bool))
    return Bench(task, sensors, settings, seed, is_reported=settings.command_interface == "effort")


def waves(rig: Mechanism, seconds: float, pace: float) -> tuple[Floats, Floats, Floats]:
    """Return the times, positions and velocities of sines of about `pace` Hz, that begin gently."""
    times = np.arange(1, round(seconds / 0.02) + 1) * 0.02
    rates = 2 * np.pi * pace * np.array([1.0, 0.77, 1.21])[: len(rig.swings)]
    positions = rig.swings * np.sin(np.outer(times, rates)) * np.tanh(2 * times)[:, None] ** 2
    return times, rig.middle + positions, np.gradient(positions, times, axis=0)


def explored(bench: Bench, rig: Mechanism) -> SwitchedModel:
    """Excite the robot, and bring it back to the middle."""
    seconds = bench.settings.excitation_seconds
    times, positions, _ = waves(rig, seconds - 1, 0.7)
    stretch = bench.explore(np.append(times, seconds - 0.5), np.vstack([positions, rig.middle]))
    return identify(bench.recording(stretch))


def tracking_errors(bench: Bench, rig: Mechanism) -> tuple[float, float, float]:
    """Return the worst joint's RMS error on a sine and after a step, and the longest saturation."""
    times, positions, velocities = waves(rig._replace(swings=rig.swings / 2), 3.0, 0.5)
    bench.follow([0.5], [rig.middle])
    first, start = bench.run(0.8), bench.time
    bench.follow(times, positions, velocities)
    moving = bench.run(3.0)
    wanted = np.transpose([np.interp(moving.times - start, times, own) for own in positions.T])
    goal = positions[-1] - 0.625 * rig.swings
    bench.follow([0.0], [goal])
    leap, held = bench.run(1.0), bench.run(0.5)
    errors = moving.positions - wanted, held.positions - goal
    on_sine, after_step = (np.sqrt((each**2).mean(axis=0)).max() for each in errors)
    return on_sine, after_step, harm(bench, first, moving, leap, held)[1]


def changed(rig: Mechanism, name: str, seed: int = 0, **more: Any) -> Bench:
    """Return the robot with one of `CHANGES`."""
    of_sensors, factors = CHANGES[name]
    sensors = replace(ENCODER, resolution=_ARM_STEP if rig is ARM else 1e-5, **of_sensors)
    scaled = {key: factor * rig.settings.each(key) for key, factor in factors.items()}
    return bench_of(rig, sensors, seed, **scaled, **more)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[700, 701, 702])
    seeds = parser.parse_args().seeds
    threadpool_limits(1)
    print(
        "| Robot | Change | Sine, mm or mrad | After a step | Bandwidth, Hz | Stopped |\n"
        + "|---" * 6
        + "|"
    )
    for label, rig in (("Rail", RAIL), ("Arm", ARM)):
        for name in CHANGES:
            rows, stops = [], []
            for seed in seeds:
                bench = changed(rig, name, seed)
                try:
                    bench.enable(explored(bench, rig))
                    errors = 1e3 * np.array(tracking_errors(bench, rig)[:2])
                    rows.append([*errors, bench.supervisor.law.bandwidth])
                except RenoError as error:
                    stops.append(str(error))
                if bench.supervisor.phase is not Phase.TRACKING:
                    stops.append(bench.supervisor.reason)
            worst = np.max(rows or [[np.nan] * 3], axis=0)
            print(
                f"| {label} | {name} | {worst[0]:.2g} | {worst[1]:.2g} | {worst[2]:.2g} | "
                f"{'; '.join(stops)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
