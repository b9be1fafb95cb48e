"""Learn a heated rod from runs, with its diffusivity as a parameter, and step it in time.

python examples/train_heat_surrogate.py [MODEL.onnx [STEPS]]
"""

import sys

import numpy as np

from reno_ros import Surrogate
from reno_ros.operators.axes import Axis
from reno_ros.operators.frames import Frame
from reno_ros.training.api import train_rollouts

ROD = Frame((Axis(periodic=False),), modes=(16,))
WAVENUMBERS = np.pi * np.arange(16)
TIME_STEP = 0.01


def random_temperatures(rng, count, points):
    return ROD.synthesise(rng.standard_normal((count, 1, 16)) / (1 + np.arange(16)), [points])


def diffuse(temperatures, diffusivities, duration):
    """Solve u_t = κ u_xx exactly, with insulated ends."""
    decay = np.exp(-np.reshape(diffusivities, (-1, 1, 1)) * WAVENUMBERS**2 * duration)
    return ROD.synthesise(ROD.analyse(temperatures) * decay, temperatures.shape[2:])


def main(path="heat.onnx", steps="600"):
    rng = np.random.default_rng(0)
    start, diffusivities = random_temperatures(rng, 200, 32), rng.uniform(0.1, 0.3, 200)
    runs = np.stack([diffuse(start, diffusivities, step * TIME_STEP) for step in range(11)], axis=1)
    names = {"input_names": "T:K", "parameter_names": "diffusivity:m²/s"}
    train_rollouts(runs, path, parameters=diffusivities, steps=int(steps), **names)

    initial = random_temperatures(rng, 1, 100)  # On another grid than in training.
    states = Surrogate.load(path).rollout(initial, steps=10, parameters=[0.2])
    exact = diffuse(initial, 0.2, 10 * TIME_STEP)
    print(
        f"error after 10 steps: {np.linalg.norm(states[:, -1] - exact) / np.linalg.norm(exact):.2%}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
