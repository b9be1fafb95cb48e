"""The robot as its URDF has it, which is all that its controller knows."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import needs_extra
from reno_ros.physics.urdf.mjcf import body_tree, numbers
from reno_ros.physics.urdf.skeleton import Skeleton

# Shares of a limb's length: how near a solution must be, and the damping of a step towards it.
_CLOSE, _DAMPING = 1e-5, 0.02
_ITERATIONS, _LONGEST_STEP = 40, 0.4
# The radians that are kept from a joint's limits.
_MARGIN = 0.08


class NominalModel:
    """Kinematics and inverse dynamics. A quadruped's coordinates begin with its base's.

    `move` sets the pose, and with it `tips` (tips, 3), `anchors` (joints, 3) and `jacobians`
    (tips, 3, velocities), all in the world's frame. `lower` and `upper` are safe joint limits.
    """

    def __init__(self, skeleton: Skeleton, rotor_inertia: Floats) -> None:
        with needs_extra("sim"):
            import mujoco
        places = map(skeleton.place, skeleton.tips)
        sites = [(body, f'<site pos="{numbers(pose[:3, 3])}"/>') for body, pose in places]
        tree = body_tree(skeleton, skeleton.description.links, sites)
        self._model = mujoco.MjModel.from_xml_string(
            '<mujoco><option><flag constraint="disable"/></option>'
            f"<worldbody>{tree}</worldbody></mujoco>"
        )
        self._data, self._mujoco, self._skeleton = mujoco.MjData(self._model), mujoco, skeleton
        self._count = count = len(skeleton.joints)
        self._model.dof_armature[-count:] = rotor_inertia
        self._efforts = np.zeros(self._model.nv)
        self._rotor_inertia = self._model.dof_armature
        self.tips, self.anchors = self._data.site_xpos, self._data.xanchor[-count:]
        self.centre_of_mass = self._data.subtree_com[1]
        self.root_axes = self._data.xmat[1].reshape(3, 3)
        self.jacobians = np.zeros((len(skeleton.tips), 3, self._model.nv))
        self.lower, self.upper = skeleton.lower + _MARGIN, skeleton.upper - _MARGIN

    def move(self, positions: Floats) -> None:
        """Take a pose. If it has only the joints, the base stays where it is."""
        mujoco, model, data = self._mujoco, self._model, self._data
        data.qpos[-len(positions) :] = positions
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        for tip, jacobian in enumerate(self.jacobians):
            mujoco.mj_jacSite(model, data, jacobian, None, tip)

    def efforts(self, velocities: Floats | float, accelerations: Floats | float) -> Floats:
        """Return the efforts that give this motion at the pose, with nothing touched."""
        mujoco, model, data = self._mujoco, self._model, self._data
        data.qvel, data.qacc = velocities, accelerations
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, self._efforts)
        return self._efforts + self._rotor_inertia * accelerations

    def gravity(self, positions: Floats) -> Floats:
        """Move to a pose, and return the joints' efforts that hold it."""
        self.move(positions)
        return self.efforts(0.0, 0.0)[-self._count :]

    def trunk_inertia(self) -> Floats:
        """Return a quadruped's (3, 3) inertia about its root at the pose, with the joints held."""
        turns = np.eye(self._model.nv)[3:6]
        return np.array([self.efforts(0.0, turn) - self.efforts(0.0, 0.0) for turn in turns])[
            :, 3:6
        ]

    def random_pose(self, random: np.random.Generator) -> Floats:
        """Return joint positions within the limits, and within half a turn of their middle."""
        middle = (np.maximum(self.lower, -2 * np.pi) + np.minimum(self.upper, 2 * np.pi)) / 2
        lower = np.maximum(self.lower, middle - np.pi)
        return lower + random.random(self._count) * (np.minimum(self.upper, middle + np.pi) - lower)

    def reach(self, target: Floats, start: Floats, tip: int = 0) -> Floats | None:
        """Return the joint positions near `start` that put a tip on a target, if there are any."""
        positions, length = start, self._skeleton.length
        damping = (_DAMPING * length) ** 2 * np.eye(3)
        for _ in range(_ITERATIONS):
            self.move(positions)
            error, jacobian = target - self.tips[tip], self.jacobians[tip, :, -self._count :]
            if error @ error < (_CLOSE * length) ** 2:
                return positions
            step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, error)
            step /= max(1.0, np.abs(step).max() / _LONGEST_STEP)
            positions = np.minimum(np.maximum(positions + step, self.lower), self.upper)
        return None
