"""A rail that is fitted under feedback, and tested on another motion.

python -m benchmarks.prediction.rail
"""

import argparse

import numpy as np

from benchmarks.prediction.peers import Problem, rms
from benchmarks.solver.timing import print_header, print_row
from reno_ros import Recording, identify
from reno_ros.physics.zoo.chain import Chain, Drive, Encoders, simulate
from reno_ros.physics.zoo.sensors import wander

SECONDS, AHEAD, DELAY, TICK = 20, 0.05, 0.008, 1e-5
# The frequencies of the target, in Hz, and the servo's stiffness and damping.
FITTED, TESTED = ((0.7, 0.23), 200, 15), ((1.3, 0.41), 350, 22)


def rail(random, rate, motion, dither, filter_time=0.0, shaking=0.0):
    """Drive 1 kg into a wall of 5 kN/m. `dither` is added to the command, and `shaking` is not."""
    (frequencies, stiffness, damping), times = motion, np.arange(SECONDS * rate) / rate
    one, none, wall = np.ones(1), np.zeros(1), np.array([[0, 0, 1, 0.03, 5000, 30, 0]])
    chain = Chain(none > 0, none, one, one, none, none, one, none, 0.0, wall)
    waves = np.sin(2 * np.pi * np.outer(times, frequencies) + random.uniform(0, 7, 2))
    drive = Drive(
        np.eye(1) * stiffness,
        np.eye(1) * damping,
        np.minimum(times, 1)[:, None] * waves @ [[0.05], [0.015]],
        dither * wander(random, len(times), 0.02 * rate, 1),
        shaking * wander(random, len(times), 0.05 * rate, 2),
        0 * times,
    )
    keep = np.exp(-1 / rate / filter_time) if filter_time else 0.0
    encoders = Encoders(1 / rate, DELAY, TICK * one, keep, np.zeros((len(times), 2, 1)))
    found = simulate(chain, drive, encoders)
    return Recording.from_arrays(times, np.c_[found.positions, found.velocities], found.efforts)


def scores(seed, rate, **conditions):
    random = np.random.default_rng(seed)
    train, test = (rail(random, rate, motion, **conditions) for motion in (FITTED, TESTED))
    model, problem = identify(train), Problem([train], [test], AHEAD)
    error = rms(problem.misses([model.predict(test, problem.horizon).states]))
    # What 1 N more adds to the position of a free mass, in 0.1 s.
    steps = round(0.1 * rate)
    plans = np.zeros((2, steps, 1))
    plans[1, 1:] = 1
    ends = model.rollout([-0.01, 0] + [0] * len(model.sampling.rates), plans).states[:, -1, 0]
    moved = 0.1 - DELAY - 1 / rate
    gain = (ends[1] - ends[0]) / (moved - 1 + np.exp(-moved))
    return error / rms(problem.truth), gain, model.fit_for_control, bool(model.memory_names)


CASES = {
    "200 Hz": {"rate": 200, "dither": 1.0},
    "500 Hz": {"rate": 500, "dither": 1.0},
    "1 kHz": {"rate": 1000, "dither": 1.0},
    "500 Hz, 5 ms filter": {"rate": 500, "dither": 1.0, "filter_time": 0.005},
    "500 Hz, no excitation": {"rate": 500, "dither": 0.0},
    "500 Hz, shaken": {"rate": 500, "dither": 1.0, "shaking": 0.3},
    "500 Hz, shaken, no excitation": {"rate": 500, "dither": 0.0, "shaking": 0.3},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=20_281)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print_header("Rail", "Error ÷ holding's", "Response, of 1", "Fit for control", "With memory")
    for name, case in CASES.items():
        runs = [scores(options.seed + run, **case) for run in range(options.runs)]
        errors, gains, *flags = np.transpose(runs)
        spans = (f"{each.min():.2f}–{each.max():.2f}" for each in (errors, gains))
        print_row(name, *spans, *(f"{each.sum():.0f} of {options.runs}" for each in flags))


if __name__ == "__main__":
    main()
