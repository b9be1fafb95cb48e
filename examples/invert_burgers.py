"""Find an initial velocity that flows into a wanted one, by the surrogate's gradients."""

import numpy as np

from reno_ros import Surrogate
from reno_ros.physics import burgers

POINTS, ITERATIONS, STEP = 64, 200, 0.2

surrogate = Surrogate.load("burgers")
wanted = burgers.solve(0.5 * burgers.initial_conditions(seed=1, points=POINTS))
initial = np.zeros_like(wanted)
for _ in range(ITERATIONS):
    initial -= STEP * surrogate.vjp(initial, surrogate(initial) - wanted).inputs

miss = np.linalg.norm(burgers.solve(initial) - wanted) / np.linalg.norm(wanted)
print(f"miss, by the solver: {miss:.2%}")
