"""The cart-pole and the rail under each sensor fault: `python -m benchmarks.zoo.faults`."""

import argparse
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.signal import lfilter

from benchmarks.solver.timing import print_header, print_row
from benchmarks.zoo.pool import in_parallel
from reno_ros import Recording, identify
from reno_ros.physics.plants import PLANTS
from reno_ros.physics.simulation import Plant, Simulation
from reno_ros.physics.zoo.sensors import wander
from reno_ros.switched.scoring import balanced_accuracy

SECONDS = 20


def _shuttle(time, positions, velocities):
    target = 0.05 * np.sin(2 * np.pi * 0.7 * time) + 0.015 * np.sin(2 * np.pi * 0.23 * time)
    return 200 * (target - positions) - 15 * velocities


# 1 kg that is driven into a wall of 5 kN/m.
RAIL = Plant(
    """
    <geom name="wall" type="plane" size="1 1 1" pos="0.04 0 0" zaxis="-1 0 0" conaffinity="1"
          priority="1" solref="-5000 -30" solimp="0.95 0.95 0.001"/>
    <body>
      <joint name="rail" type="slide" axis="1 0 0" damping="1"/>
      <geom type="sphere" size="0.01" mass="1" contype="1"/>
    </body>
    """,
    motors=("rail",),
    obstacles=("wall",),
    policy=_shuttle,
    dither=(1.0,),
)
ROBOTS = {"cart-pole": PLANTS["cartpole"], "rail": RAIL}


def encoder(log, tick=1e-5, filter_time=0.0):
    """Round the positions, and difference them for the velocities."""
    dt, positions = log.times[1], np.round(np.split(log.states, 2, axis=1)[0] / tick) * tick
    keep = np.exp(-dt / filter_time) if filter_time else 0.0
    differences = np.diff(positions, axis=0, prepend=positions[:1]) / dt
    return replace(
        log, states=np.hstack([positions, lfilter([1 - keep], [1, -keep], differences, axis=0)])
    )


def delayed(log, seconds):
    return replace(log, inputs=np.roll(log.inputs, -round(seconds / log.times[1]), axis=0))


def glitching(log):
    table = np.hstack([log.states, log.inputs])
    for burst, first in enumerate(range(len(log) // 7, len(log), len(log) // 5)):
        table[first : first + 1 + burst, burst % table.shape[1]] = 65535
    return replace(log, states=table[:, :-1], inputs=table[:, -1:])


def drifting(log):
    return replace(
        log, states=log.states + 1e-4 * log.times[:, None] * np.eye(log.states.shape[1])[0]
    )


def with_channel(log, values):
    names = (*log.channels.state, "extra"), log.channels.input
    return Recording.from_arrays(log.times, np.c_[log.states, values], log.inputs, *names)


FAULTS = {
    "none, 500 Hz": (500, lambda log: log),
    **{f"{rate} Hz": (rate, lambda log: log) for rate in (100, 1000, 5000)},
    **{f"10 µm encoder, differenced, {rate} Hz": (rate, encoder) for rate in (100, 1000, 5000)},
    "10 µm encoder, 8 ms filter": (1000, partial(encoder, filter_time=0.008)),
    "100 µm encoder, 5 ms filter": (1000, partial(encoder, tick=1e-4, filter_time=0.005)),
    **{f"{ms} ms of delay": (500, partial(delayed, seconds=ms / 1e3)) for ms in (6, 20)},
    "glitches of 1 to 5 rows": (500, glitching),
    "a drift of 0.1 mm/s": (500, drifting),
    "a redundant channel": (500, lambda log: with_channel(log, 2 * log.states[:, -1])),
    "an irrelevant channel": (
        500,
        lambda log: with_channel(log, wander(np.random.default_rng(0), len(log), 30, 1)),
    ),
}


@cache
def simulated(robot, rate, seed):
    return Simulation(ROBOTS[robot], rate, seed).record(SECONDS)


def score(case):
    """Return the accuracy on the last 40% of the log, and the model."""
    fault, robot, seed = case
    rate, spoil = FAULTS[fault]
    clean, contacts = simulated(robot, rate, seed)
    log, cut = spoil(clean), int(0.6 * len(clean))
    model = identify(log[:cut])
    return balanced_accuracy(contacts[cut:], model.predict(log[cut:]).contacts), model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=20_271)
    seed = parser.parse_args().seed
    found = iter(in_parallel(score, [(fault, robot, seed) for fault in FAULTS for robot in ROBOTS]))
    print_header("Fault", *ROBOTS, "The rail's gain, of 1", "Its delay, ms", "Fit for control")
    for fault in FAULTS:
        (cartpole, _), (rail, model) = next(found), next(found)
        free = model.contacts == model.contacts[model.samples.argmax()]
        gain = np.average(model.core[free, 1, -2], weights=model.samples[free]) / model.dt
        cells = f"{cartpole:.3f}", f"{rail:.3f}", f"{gain:.2f}", f"{1e3 * model.delay:.1f}"
        print_row(fault, *cells, "yes" if model.fit_for_control else "no")


if __name__ == "__main__":
    main()
