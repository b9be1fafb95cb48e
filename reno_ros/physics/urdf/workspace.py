"""Where an arm works: its home pose, and the table and the wall within its reach."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.physics.urdf.nominal import NominalModel
from reno_ros.physics.urdf.scenario import SURFACES, Scenario
from reno_ros.physics.urdf.skeleton import Skeleton
from reno_ros.physics.urdf.surfaces import TrueSurface, hard_spring

# From the shoulder, in shares of the reach, for an arm that faces along x.
_HOME = (0.55, 0.0, 0.05)
# The point and the normal of the table, and of the wall.
_PLANES = (((0.55, 0.0, -0.15), (0.0, 0.0, 1.0)), ((0.52, 0.3, 0.1), (0.0, -1.0, 0.0)))
_TILT = np.radians([2.0, 10.0])
# In a firm contact's force over the reach: 2,000 to 10,000 N/m for a UR5.
_STIFFNESS = (33.0, 160.0)
# Damping over stiffness, in seconds.
_RELAXATION = (0.003, 0.008)
_FRICTION = (0.15, 0.35)
_TRIES = 40


class Workspace:
    """`reach` is the tip's greatest distance from the shoulder, and `home` the joints' start."""

    def __init__(
        self,
        skeleton: Skeleton,
        model: NominalModel,
        scenario: Scenario,
        random: np.random.Generator,
    ) -> None:
        self._model = model
        # The same robot has the same home, whatever the seed.
        search = np.random.default_rng(0)
        self.reach = max(self._extension(model.random_pose(search)) for _ in range(10 * _TRIES))
        self.home, shoulder, facing = self._find_home(skeleton.tips[0], search)
        self.surfaces = []
        for point, normal in _PLANES[: SURFACES.index(scenario.surfaces)]:
            upright = facing @ normal
            tilted = upright + np.tan(random.uniform(*_TILT)) * tangent(upright, random)
            stiffness = random.uniform(*_STIFFNESS) * skeleton.force / self.reach
            soft = stiffness, stiffness * random.uniform(*_RELAXATION)
            self.surfaces.append(
                TrueSurface(
                    tilted / np.linalg.norm(tilted),
                    shoulder + self.reach * facing @ point,
                    *(hard_spring(skeleton.force) if scenario.hard else soft),
                    random.uniform(*_FRICTION),
                )
            )

    def clearance(self, positions: Floats) -> float:
        """Return the tip's distance from the nearest surface, as a share of the reach."""
        self._model.move(positions)
        heights = (surface.height(self._model.tips[0]) for surface in self.surfaces)
        return min(heights, default=np.inf) / self.reach

    def _extension(self, positions: Floats) -> float:
        self._model.move(positions)
        return float(np.linalg.norm(self._model.tips[0] - self._model.anchors[1]))

    def _find_home(self, tip: str, random: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        model = self._model
        shoulder = np.array([*model.anchors[0, :2], model.anchors[1, 2]])
        for cosine, sine in ((1, 0), (0, 1), (0, -1), (-1, 0)):
            facing = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1.0]])
            target = shoulder + self.reach * facing @ _HOME
            found = (model.reach(target, model.random_pose(random)) for _ in range(_TRIES))
            if poses := [pose for pose in found if pose is not None]:
                return max(poses, key=self._comfort), shoulder, facing
        raise RenoError(f"{tip} cannot reach a table in front of the arm, or beside it")

    def _comfort(self, positions: Floats) -> float:
        """Prefer room to the limits, no singularity, and an elbow and a wrist above the tip."""
        model = self._model
        model.move(positions)
        room = np.minimum(positions - model.lower, model.upper - positions).min()
        agility = np.linalg.svd(model.jacobians[0], compute_uv=False)[-1]
        height = model.anchors[2:, 2].mean() - model.tips[0, 2]
        return float(min(room, 0.7) + (3 * agility + 2 * height) / self.reach)


def tangent(normal: Floats, random: np.random.Generator) -> Floats:
    """Return a random unit vector at right angles to a normal."""
    direction = np.cross(normal, random.standard_normal(3))
    return direction / np.linalg.norm(direction)
