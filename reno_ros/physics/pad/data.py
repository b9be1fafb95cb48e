"""Random presses of the pad with their solutions, as training data."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.physics.pad.shapes import FAMILIES, random_press
from reno_ros.physics.pad.solver import PadSettings, PadSolver
from reno_ros.settings import setting

_solver = lru_cache(maxsize=1)(PadSolver)


@dataclass(frozen=True)
class SolvedPresses(PadSettings):
    """Which presses to solve. Call it with a random generator for one, of 80 kB."""

    family: str = setting("mixed", "The indenters' shapes.", choices=tuple(FAMILIES))
    shallowest: float = setting(-0.02, "The least depth. Below 0 is a miss.", low=-1, high=0.9)
    deepest: float = setting(0.38, "The greatest depth, in thicknesses.", low=-1, high=0.9)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shallowest > self.deepest:
            raise RenoError(f"shallowest, {self.shallowest}, is beyond deepest, {self.deepest}")

    def __call__(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        depths = self.shallowest, self.deepest
        press = random_press(random, self.family, depths).astype(np.float32)
        return press[None], _solver(self).solve(press).fields
