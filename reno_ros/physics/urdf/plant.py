"""The true robot in MuJoCo, which differs from its URDF."""

import math
from collections.abc import Sequence

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError, needs_extra
from reno_ros.physics.urdf.description import Inertial
from reno_ros.physics.urdf.drives import Drives
from reno_ros.physics.urdf.mjcf import body_tree, marker, numbers
from reno_ros.physics.urdf.scenario import Scenario
from reno_ros.physics.urdf.skeleton import Skeleton
from reno_ros.physics.urdf.surfaces import TrueSurface, contact_pairs, friction_ratio, plane_geoms

# The longest physics step, in seconds. Hard contact needs the shorter one.
_STEP, _HARD_STEP = 1e-3, 5e-4
_MASS_ERROR = 0.12
# Shares of a limb's length: a centre of mass's error, a tip's radius, and a load's distance.
_CENTRE_ERROR, _TIP_RADIUS, _LOAD_OFFSET = 0.003, 0.003, 0.04
# The kilograms of an arm's tool, for each newton that it presses with.
_TOOL_MASS = (0.003, 0.01)
# The radius of gyration of a tool or a payload, in m.
_GYRATION = 0.03


class UrdfPlant:
    """Holds efforts for one period at a time. `state` and `speeds` are MuJoCo's qpos and qvel.

    `touching` (tips,), `forces` (tips, 3) and `imu` (6,) are of the last period, in the root's
    axes. `push` is the force and torque on the scenario's pushed link, in the world's axes, and
    `tips` (tips, 3) are where the tips are in the world.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        drives: Drives,
        surfaces: Sequence[TrueSurface],
        scenario: Scenario,
        start: Floats,
        random: np.random.Generator,
    ) -> None:
        with needs_extra("sim"):
            import mujoco
        self._substeps = math.ceil(1 / scenario.rate / (_HARD_STEP if scenario.hard else _STEP))
        step = 1 / scenario.rate / self._substeps
        links = _true_links(skeleton, random)
        self.mass = sum(link.mass for link in links.values())
        tree = body_tree(skeleton, links, _markers(skeleton, scenario.push, random))
        model = mujoco.MjModel.from_xml_string(_world(skeleton, tree, surfaces, step))
        count, tips = len(skeleton.joints), range(len(skeleton.tips))
        model.dof_armature[-count:], model.dof_damping[-count:] = drives.inertia, drives.viscous
        model.dof_frictionloss[-count:] = drives.dry
        self._model, self._data, self._mujoco = model, mujoco.MjData(model), mujoco
        mujoco.mj_setConst(model, self._data)
        # By default, dry friction is soft enough for a joint to creep.
        model.dof_solimp[-count:, :2], model.dof_solref[-count:, 0] = 0.999, 4 * step
        for tip in tips:
            model.body(f"tip{tip}").invweight0[:] = 1.0
        self.state, self.speeds = self._data.qpos, self._data.qvel
        self.state[:] = start
        mujoco.mj_forward(model, self._data)
        self.positions, self._efforts = self.state[-count:], self._data.qfrc_applied[-count:]
        self.push = self._data.body("pushed").xfrc_applied
        self._payload, self._sensed = model.body("payload"), self._data.sensordata
        self._axes = self._data.site_xmat.reshape(-1, 3, 3)
        self.tips = self._data.site_xpos[1:]
        self.touching, self.forces = np.zeros(len(tips), bool), np.zeros((len(tips), 3))
        self.imu = np.array([0, 0, 0, 0, 0, -model.opt.gravity[2]])
        self._warnings = self._data.warning.number

    def carry(self, mass: float) -> None:
        """Set the payload, in kg."""
        self._payload.mass[:], self._payload.inertia[:] = mass, mass * _GYRATION**2

    def push_on(self, body: int, force: Floats) -> None:
        """Keep pushing on the centre of mass of one of the skeleton's bodies."""
        self._data.body(f"body{body}").xfrc_applied[:3] = force

    def shift_surface(self, index: int, shift: Floats) -> None:
        """Move a surface by this vector."""
        self._model.geom(f"surface{index}").pos[:] += shift
        self._model.geom(f"surface{index}").sameframe[:] = 0
        self._data.geom(f"surface{index}").xpos[:] += shift

    def apply(self, efforts: Floats) -> None:
        """Hold the joints' efforts for one period."""
        self._efforts[:], sensed = efforts, np.zeros(len(self._sensed))
        for _ in range(self._substeps):
            self._mujoco.mj_step(self._model, self._data)
            sensed += self._sensed
        if self._warnings.any():
            raise RenoError("the simulation diverged: check the URDF's masses and the efforts")
        sensed /= self._substeps
        self.imu, tips = sensed[:6], sensed[6:].reshape(-1, 4)
        self.touching = tips[:, 0] > 0
        # A force sensor gives what the limb does to the tip, in the tip's axes.
        in_world = (self._axes[1:] @ tips[:, 1:, None])[..., 0]
        self.forces = np.where(self.touching[:, None], -in_world @ self._axes[0], 0.0)


def _true_links(skeleton: Skeleton, random: np.random.Generator) -> dict[str, Inertial]:
    links = {}
    for name, link in skeleton.description.links.items():
        scale = 1 + random.uniform(-_MASS_ERROR, _MASS_ERROR)
        shift = _CENTRE_ERROR * skeleton.length * random.standard_normal(3)
        links[name] = Inertial(scale * link.mass, link.centre + shift, scale * link.inertia)
    if not skeleton.is_legged:
        tip, tool = links[skeleton.tips[0]], skeleton.force * random.uniform(*_TOOL_MASS)
        moment = tip.mass * tip.centre + tool * _load_offset(skeleton, random) / 2
        inertia = tip.inertia + tool * _GYRATION**2 * np.eye(3)
        links[skeleton.tips[0]] = Inertial(tip.mass + tool, moment / (tip.mass + tool), inertia)
    return links


def _load_offset(skeleton: Skeleton, random: np.random.Generator) -> Floats:
    direction = random.standard_normal(3)
    return _LOAD_OFFSET * skeleton.length * direction / np.linalg.norm(direction)


def _markers(skeleton: Skeleton, push: str, random: np.random.Generator) -> list[tuple[int, str]]:
    markers = [(0, '<site name="imu"/>')]
    for index, tip in enumerate(skeleton.tips):
        body, pose = skeleton.place(tip)
        inside = (
            f'<geom name="tip{index}" size="{_TIP_RADIUS * skeleton.length}"/>'
            f'<site name="tip{index}" size="{skeleton.length}"/>'
        )
        markers.append((body, marker(f"tip{index}", pose[:3, 3], inside)))
    root = skeleton.description.root
    body, pose = skeleton.place(root if skeleton.is_legged else skeleton.tips[0])
    markers.append((body, marker("payload", pose[:3, 3] + _load_offset(skeleton, random))))
    body, pose = skeleton.place(push or root)
    centre = skeleton.description.links[push or root].moved(pose).centre
    return [*markers, (body, marker("pushed", centre))]


def _world(skeleton: Skeleton, tree: str, surfaces: Sequence[TrueSurface], step: float) -> str:
    tips = len(skeleton.tips)
    sensors = "".join(f'<touch site="tip{i}"/><force site="tip{i}"/>' for i in range(tips))
    ratio = numbers(friction_ratio(surfaces, skeleton.mass, step))
    return (
        f'<mujoco><option timestep="{step}" cone="elliptic" impratio="{ratio}"/>'
        '<default><geom contype="0" conaffinity="0"/></default>'
        f"<worldbody>{plane_geoms(surfaces, _TIP_RADIUS * skeleton.length)}{tree}</worldbody>"
        f"<contact>{contact_pairs(surfaces, tips, step)}</contact>"
        f'<sensor><gyro site="imu"/><accelerometer site="imu"/>{sensors}</sensor></mujoco>'
    )
