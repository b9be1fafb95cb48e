"""Plans presses of random objects, and checks each with the solver."""

import time

import numpy as np

from reno_ros import RenoError, Surrogate
from reno_ros.control.planner import PressPlanner, Surface
from reno_ros.physics.pad.solver import PadSolver
from reno_ros.physics.pad.units import Pad

SEED, OBJECTS = 2028, 12
PAD, REACH, FORCES = Pad(3e-3, 1e5), 0.01, (0.5, 5.0)


def _knobbly(random: np.random.Generator) -> Surface:
    """Return an object of four knobs, 0.5 to 3 thicknesses in radius."""
    centres, tops = random.uniform(-REACH, REACH, (4, 2)), random.uniform(-1e-3, 0, 4)
    radii, fillet = PAD.thickness * random.uniform(0.5, 3, 4), 0.05 * PAD.thickness

    def surface(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        squares = (x[..., None] - centres[:, 0]) ** 2 + (y[..., None] - centres[:, 1]) ** 2
        return fillet * np.logaddexp.reduce((tops - squares / (2 * radii)) / fillet, axis=-1)

    return surface


def report(surrogate: Surrogate) -> None:
    """Print how far the solver's force is from the wanted one."""
    random, planner, solver = np.random.default_rng(SEED), PressPlanner(PAD, surrogate), PadSolver()
    rows = []
    for _ in range(OBJECTS):
        surface, force = _knobbly(random), np.exp(random.uniform(*np.log(FORCES)))
        start = time.thread_time()
        try:
            press = planner.gentlest(surface, force, (-REACH, -REACH), (REACH, REACH))
        except RenoError as error:
            print(error)
            continue
        seconds = time.thread_time() - start
        solved = PAD.contact(solver.solve(press.penetration / PAD.thickness).fields)
        ratios = solved.force / force, solved.peak_pressure / press.peak_pressure
        rows.append([*(100 * abs(ratio - 1) for ratio in ratios), seconds])
    names = "force error, %", "peak pressure error, %", "seconds"
    for name, values in zip(names, np.transpose(rows), strict=True):
        print(f"{len(rows)} plans, {name}: median {np.median(values):.2f}, worst {max(values):.2f}")
