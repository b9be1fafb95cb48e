"""What an enabled or excited arm does from one sample to the next, and when it gives up."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.control.arm.calibration_motion import CalibrationMotion
from reno_ros.control.arm.drives import ArmAim
from reno_ros.control.arm.free_motions import backing_off, towards
from reno_ros.control.arm.path import TipPath
from reno_ros.control.arm.senses import THE_TIP, ArmSenses
from reno_ros.control.arm.settings import ForceSettings
from reno_ros.control.arm.task import HOVER, ArmStage, Lasting, SurfaceTask
from reno_ros.control.arm.tool_aim import JointAim
from reno_ros.control.goal import Goal
from reno_ros.control.reference import Reference
from reno_ros.errors import RenoError

MOST_WAITING = 16
# Unless it is set, the limit is this many times the force.
_LIMIT = 2.0
# While the inertias and the delay are guesses, the loop has this share of its bandwidth.
_CAUTION = 0.5
# A rough calibration imagines light touches. A real one takes this share of a natural torque.
_COLLISION = 0.5
# The arm does not follow if its tip is this share of the reach from its aim.
_LOST = 0.03
# Longer than any path, in seconds.
_BUSY = 1e6


class ArmActivity:
    """Each series of aims ends, on a fault, by backing off and then raising a `RenoError`."""

    goal: Goal

    def __init__(self, senses: ArmSenses, settings: ForceSettings) -> None:
        self._senses, self._settings, self.task = senses, settings, SurfaceTask(senses, settings)
        self._paths, self._is_cancelled = deque[TipPath](), False

    @property
    def stage(self) -> ArmStage:
        """What the arm is doing."""
        return self.task.stage

    def queue(self, path: TipPath | None) -> None:
        """Add a path to those that wait. None drops them all, and the present one."""
        if path is None:
            self._paths.clear()
            self._is_cancelled = self.stage is not ArmStage.HOLDING
        elif len(self._paths) < MOST_WAITING:
            self._paths.append(path)
        else:
            raise RenoError(f"{MOST_WAITING} paths are waiting already")

    def calibrate(self, seed: int) -> Iterator[ArmAim]:
        """Swing about the present pose."""
        senses, settings, began = self._senses, self._settings, self._senses.time
        self._begin(ArmStage.CALIBRATING)
        motion = CalibrationMotion(
            senses.arm, senses.positions, settings.free_radius, settings.excitation_seconds, seed
        )

        def aims() -> Iterator[ArmAim]:
            self._set_goal(senses.positions, _BUSY)
            while True:
                yield ArmAim(motion.at(senses.time - began), firmness=_CAUTION)

        return self._guarded(aims(), self._collision)

    def work(self, columns: Ints) -> Iterator[ArmAim]:
        """Follow paths, and between them the `goal`, whose `columns` are the model's state."""
        self._begin(ArmStage.HOLDING)
        self._strange = Lasting()
        return self._guarded(self._work(columns[: len(self._senses.positions)]), self._touch)

    def _begin(self, stage: ArmStage) -> None:
        if self.stage not in (ArmStage.HOLDING, ArmStage.CALIBRATING):
            self.task.forget()
        self.task.stage, self._is_cancelled = stage, False
        self._paths.clear()

    def _work(self, columns: Ints) -> Iterator[ArmAim]:
        senses, aim = self._senses, JointAim.at_rest(self._senses.positions)
        while True:
            # A path begins from rest, so it waits for the joint reference to end.
            while not self._paths or np.abs(aim.velocities).max() > 0.01:
                now, later = self.goal.at(senses.time + senses.period * np.arange(2))[:, columns]
                aim = towards(senses.arm, aim, now, (later - now) / senses.period, senses.seconds)
                yield ArmAim(aim)
            self._set_goal(aim.positions, _BUSY)
            for own in self.task.run(self._paths.popleft(), aim.positions):
                yield own
                if self._is_cancelled:
                    break
            if self._is_cancelled:
                for own in self._back_off():
                    yield own._replace(firmness=1.0)
            aim = JointAim.at_rest(own.joints.positions)
            self._set_goal(aim.positions, senses.period)
            self.task.stage, self._is_cancelled = ArmStage.HOLDING, False

    def _set_goal(self, positions: Floats, seconds: float) -> None:
        """The supervisor reads from the goal whether the arm is meant to move."""
        now, joints = self._senses.time, self._senses.arm.body.robot.joints
        self.goal.follow(Reference(joints, [now, now + seconds], [positions] * 2), now)

    def _guarded(self, aims: Iterator[ArmAim], check: Callable[[], None]) -> Iterator[ArmAim]:
        senses = self._senses
        try:
            for aim in aims:
                check()
                error = senses.terms.jacobian @ (aim.joints.positions - senses.positions)
                if (distance := np.linalg.norm(error)) > _LOST * senses.arm.limb.reach:
                    raise RenoError(f"the tip is {1e3 * distance:.0f} mm from where it should be")
                yield aim
        except RenoError:
            yield from self._back_off()
            raise

    def _back_off(self) -> Iterator[ArmAim]:
        senses, pressing = self._senses, self.task.pressing
        away = pressing.plane.normal if pressing else senses.felt * (senses.touched == THE_TIP)
        self.task.forget()
        self.task.stage = ArmStage.BACKING_OFF
        return backing_off(senses, HOVER * away / (np.linalg.norm(away) + 1e-9))

    def _collision(self) -> None:
        senses = self._senses
        if (
            np.abs(senses.estimator.now().unexplained) > _COLLISION * senses.arm.limb.torques
        ).any():
            raise RenoError("the arm met something while it calibrated")

    def _touch(self) -> None:
        senses, task = self._senses, self.task
        force = max(task.force, task.pressing.force if task.pressing else 0.0)
        limit, felt = self._settings.force_limit or _LIMIT * force, np.linalg.norm(senses.felt)
        if felt > limit:
            raise RenoError(f"the force on the tip is {felt:.0f} N, and its limit is {limit:.0f} N")
        is_meant = senses.touched == THE_TIP and self.stage not in (
            ArmStage.HOLDING,
            ArmStage.MOVING,
        )
        if self._strange(senses.touched and not is_meant, senses.seconds):
            raise RenoError(f"something touches {senses.touched}")
