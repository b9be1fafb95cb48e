"""Runs a MuJoCo robot under its own controller, with noisy sensors and true contact labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats, Ints
from reno_ros.errors import needs_extra
from reno_ros.signals.recording import Recording

PHYSICS_STEP = 0.0005
# Standard deviations of the sensors' noise, in rad or m, and per second.
POSITION_NOISE = 1e-5
VELOCITY_NOISE = 1e-3
# The random effort that excites the robot forgets itself over this many seconds.
DITHER_TIME = 0.02


@dataclass(frozen=True)
class Plant:
    """A robot in MJCF. Geoms in `obstacles` give the contact labels 1, 2, …; 0 is free motion.

    `policy(time, positions, velocities)` gives the motors' efforts, and `dither` the standard
    deviation of the random effort that is added to each. `cushion(height)`, if given, is the upward
    force in N on the body named `cushion`, which has the contact label 1 while there is any.
    The joints begin at `start`, or at 0.
    """

    bodies: str
    motors: tuple[str, ...]
    obstacles: tuple[str, ...]
    policy: Callable[[float, Floats, Floats], Floats]
    dither: tuple[float, ...]
    cushion: Callable[[float], float] | None = None
    start: tuple[float, ...] = ()


class Reading(NamedTuple):
    """One sample. `efforts` act until the next, and `contact` is of the step that ended here."""

    positions: Floats
    velocities: Floats
    efforts: Floats
    contact: int


class Simulation:
    """A plant that is sampled and controlled `rate` times a second.

    `step` runs it under its own controller, and `sense` and `apply` under any other. `noise`
    scales the sensors' noise. `contact` is the last step's label, `force` its peak on a cushion.
    """

    def __init__(
        self, plant: Plant, rate: float = 500.0, seed: int = 0, noise: float = 1.0
    ) -> None:
        with needs_extra("sim"):
            import mujoco
        self._substeps = max(1, round(1 / rate / PHYSICS_STEP))
        motors = "".join(f'<motor joint="{joint}"/>' for joint in plant.motors)
        self._model = mujoco.MjModel.from_xml_string(
            f'<mujoco><compiler angle="radian"/><option timestep="{1 / rate / self._substeps}"/>'
            '<default><geom condim="1" contype="0" conaffinity="0"/></default>'
            f"<worldbody>{plant.bodies}</worldbody><actuator>{motors}</actuator></mujoco>"
        )
        self._data, self._mujoco = mujoco.MjData(self._model), mujoco
        self._data.qpos[: len(plant.start)] = plant.start
        self._labels = np.zeros(self._model.ngeom, np.int64)
        for label, name in enumerate(plant.obstacles, start=1):
            self._labels[self._model.geom(name).id] = label
        self._cushion = self._data.body("cushion") if plant.cushion else None
        self._plant, self._random, self._noise = plant, np.random.default_rng(seed), noise
        self._memory = np.exp(-1 / rate / DITHER_TIME)
        self._dither = np.zeros(len(plant.motors))
        self.contact, self.force = 0, 0.0
        self.joints = [self._model.joint(i).name for i in range(self._model.njnt)]
        self.motors = [self.joints.index(joint) for joint in plant.motors]
        self.dt = 1 / rate

    def sense(self) -> tuple[Floats, Floats]:
        """Return the joints' noisy positions and velocities."""
        data, normal = self._data, self._random.standard_normal
        positions = data.qpos + self._noise * POSITION_NOISE * normal(len(self.joints))
        return positions, data.qvel + self._noise * VELOCITY_NOISE * normal(len(self.joints))

    def apply(self, efforts: ArrayLike) -> None:
        """Hold the motors' efforts for one period."""
        self._data.ctrl, self.force = efforts, 0.0
        touched = [self._substep() for _ in range(self._substeps)]
        self.contact = max(set(touched), key=touched.count)

    def step(self) -> Reading:
        """Read the sensors, choose the efforts, and apply them for one period."""
        positions, velocities = self.sense()
        fresh = np.sqrt(1 - self._memory**2) * self._random.standard_normal(len(self._dither))
        self._dither = self._memory * self._dither + fresh * self._plant.dither
        efforts = self._plant.policy(self._data.time, positions, velocities) + self._dither
        reading = Reading(positions, velocities, efforts, self.contact)
        self.apply(efforts)
        return reading

    def record(self, seconds: float) -> tuple[Recording, Ints]:
        """Run for a while, and return the recording with each row's true contact."""
        readings = [self.step() for _ in range(round(seconds / self.dt))]
        positions, velocities, efforts, contacts = map(np.array, zip(*readings, strict=True))
        fields = ("position", "velocity")
        recording = Recording.from_arrays(
            np.arange(len(readings)) * self.dt,
            np.hstack([positions, velocities]),
            efforts,
            [f"/joint_states/{joint}/{field}" for field in fields for joint in self.joints],
            [f"/joint_states/{joint}/effort" for joint in self._plant.motors],
        )
        return recording, contacts

    def _substep(self) -> int:
        """Advance the physics once, and return the contact label."""
        model, data, body = self._model, self._data, self._cushion
        if self._plant.cushion is None or body is None:
            self._mujoco.mj_step(model, data)
            pushes = data.ncon and data.efc_force.any()
            return int(self._labels[data.contact.geom].max()) if pushes else 0
        self._mujoco.mj_step1(model, data)
        body.xfrc_applied[2] = force = self._plant.cushion(body.xpos[2])
        self._mujoco.mj_step2(model, data)
        self.force = max(self.force, force)
        return int(force > 0)
