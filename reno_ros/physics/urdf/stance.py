"""How a quadruped stands. Its root link has x forward and z up."""

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.physics.urdf.nominal import NominalModel
from reno_ros.physics.urdf.skeleton import Skeleton

# The hips' height, as a share of the length of a thigh and a shank.
_CROUCH = 0.72
_TRIES = 12


class Stance:
    """`feet` (4, 3) is in the root's frame, around the centre of mass. `positions` gives it."""

    def __init__(self, skeleton: Skeleton, model: NominalModel) -> None:
        self.positions = np.zeros(len(skeleton.joints))
        model.move(self.positions)
        hips, knees = (model.anchors[skeleton.limbs[:, joint]].copy() for joint in (1, 2))
        bones = np.array([knees - hips, model.tips - knees])[..., ::2]
        self.hip_height = _CROUCH * float(np.linalg.norm(bones, axis=-1).sum(axis=0).mean())
        level = np.full(4, hips[:, 2].mean() - self.hip_height)
        self.feet = np.column_stack([hips[:, 0], model.tips[:, 1], level])
        corners = {tuple(corner) for corner in self.feet[:, :2] > self.feet[:, :2].mean(axis=0)}
        if len(corners) < 4:
            raise RenoError("the legs must be at four corners, with the root link's z axis up")
        self._bend(skeleton, model)
        self.feet[:, :2] += model.centre_of_mass[:2] - self.feet[:, :2].mean(axis=0)
        self._bend(skeleton, model)

    def _bend(self, skeleton: Skeleton, model: NominalModel) -> None:
        """Give each leg the solution that is nearest to straight."""
        random = np.random.default_rng(0)
        for tip, limb in enumerate(skeleton.limbs):
            starts = (model.random_pose(random) / 2 for _ in range(_TRIES))
            found = (model.reach(self.feet[tip], start, tip) for start in starts)
            poses = [pose[limb] for pose in found if pose is not None]
            if not poses:
                raise RenoError(f"{skeleton.tips[tip]} cannot reach the floor below its hip")
            # Of two mirror images, the one with the knee behind.
            self.positions[limb] = min(poses, key=lambda pose: pose @ pose + 0.01 * pose[2])
        model.move(self.positions)
