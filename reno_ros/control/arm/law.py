"""The control law of an arm with a URDF: it calibrates, follows joint references, and presses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.body.arm import ArmModel
from reno_ros.control.arm.activity import ArmActivity
from reno_ros.control.arm.binding import ArmBinding
from reno_ros.control.arm.contact_mpc import compile_contact_mpc
from reno_ros.control.arm.drives import ArmAim, EffortDrive, PositionDrive, soft_spring
from reno_ros.control.arm.echo_delay import EchoDelay
from reno_ros.control.arm.estimator import compile_estimator
from reno_ros.control.arm.path import TipPath
from reno_ros.control.arm.senses import ArmSenses
from reno_ros.control.arm.settings import ForceSettings
from reno_ros.control.arm.task import ArmStage
from reno_ros.control.arm.tool_aim import compile_tool_aim
from reno_ros.control.goal import Goal
from reno_ros.control.history import History
from reno_ros.control.law import Spring
from reno_ros.control.layout import Layout
from reno_ros.control.limits import Limits
from reno_ros.control.settings import ControlSettings
from reno_ros.errors import RenoError
from reno_ros.switched.body_warm_up import compile_body
from reno_ros.switched.model.body_modes import body_fields
from reno_ros.switched.model.compilation import compile_tracker
from reno_ros.switched.model.switched_model import SwitchedModel

# A model serves a stream whose period is within this share of its own.
_SAME_PERIOD = 0.2


def compile_arm_law() -> None:
    """Load the kernels, so that no sample waits for numba."""
    compile_body()
    compile_tracker()
    compile_contact_mpc()
    compile_estimator()
    compile_tool_aim()


class ArmLaw:
    """A `ControlLaw` that also takes paths for the tip. `model` is the one in use."""

    def __init__(self, settings: ControlSettings, layout: Layout, seed: int = 0) -> None:
        assert isinstance(settings, ForceSettings)
        settings.check()
        compile_arm_law()
        self._settings, self._layout, self._seed = settings, layout, seed
        self._is_position = settings.command_interface == "position"
        self._echo = EchoDelay(settings.delay_steps, len(settings.joints))
        self.model: SwitchedModel | None = None
        self._refusal, self._is_learning = "there is no model", True
        self._aims: Iterator[ArmAim] | None = None
        inputs, states = np.full(len(settings.joints), np.inf), np.full(len(layout.names), np.inf)
        self.limits = Limits(-inputs, inputs, inputs, -states, states)

    @property
    def stage(self) -> ArmStage:
        """What the arm is doing, or was last doing."""
        return self.activity.stage if self.model else ArmStage.HOLDING

    @property
    def delay(self) -> int:
        """The periods from a sample to the one from which its effort command acts."""
        return self._echo.steps + round(self.senses.delay)

    def spring(self, history: History) -> Spring:
        """Return a soft hold, by the calibrated weight."""
        if self.model is None:
            return Spring(*np.zeros((3, len(self._settings.joints))))
        rest, stiffness, damping = soft_spring(self.senses, self.delay)
        order = self._binding.order
        return Spring((rest - self._added())[order], stiffness[order], damping[order])

    def offer(self, model: SwitchedModel | None, history: History, is_tracking: bool) -> bool:
        """Take a model, unless it is worse than the one in use."""
        try:
            if model is None or model.body is None:
                raise RenoError("force control needs a model with a URDF, and there is none")
            if model.body.fault:
                raise RenoError(model.body.fault)
            if (model := self._successor(model, is_tracking)) is None:
                return False
            assert model.body is not None
            arm = ArmModel(model.body)
            binding = ArmBinding(arm, self._layout, self._settings)
        except RenoError as error:
            self._refusal = str(error)
            return False
        if self.model is None:
            self.senses = ArmSenses(model, arm, history.state[binding.columns[: len(arm.rotors)]])
            self.activity = ArmActivity(self.senses, self._settings)
            self._drive = (PositionDrive if self._is_position else EffortDrive)(self.senses)
        else:
            self.senses.use(model, arm)
            self.activity.task.refit()
        self.model, self._binding, self.limits = model, binding, binding.limits
        self._is_learning &= not model.fit_for_control or self.stage is ArmStage.CALIBRATING
        return True

    def observe(self, history: History) -> bool | None:
        """Estimate the motion and the force."""
        if self.model is None:
            return None
        if (efforts := self._binding.efforts(history)) is None:
            raise RenoError("the arm reports no efforts")
        self.senses.update(history.time, history.state[self._binding.columns], efforts)
        return self.senses.is_sound

    def start_exciting(self, history: History) -> None:
        """Plan the calibrating motion about the present pose."""
        self._require_model(history)
        self._aims, self._is_learning = self.activity.calibrate(self._seed), True

    def start_tracking(self, history: History) -> None:
        """Hold the present pose until a path or a joint reference comes."""
        if (reasons := self._require_model(history).unfit_reasons) and self._is_learning:
            raise RenoError(
                f"the model is not fit for control: {'; '.join(reasons)}. Call ~/excite"
            )
        self._aims, self._is_learning = self.activity.work(self._binding.columns), False

    def track(self, history: History, goal: Goal) -> Floats:
        """Return the next command."""
        assert self._aims is not None
        self.activity.goal = goal
        aim, limits, inverse = next(self._aims), self.limits, self._binding.inverse
        added: Floats | float = 0.0
        delay, ends = 1, (-limits.slew, limits.slew)
        if not self._is_position:
            if (efforts := self._binding.efforts(history)) is not None:
                self._echo.observe(history.sent[-1][inverse], efforts, self.senses.arm.limb.torques)
            added, delay, ends = self._added(), self.delay, (limits.input_min, limits.input_max)
        pending = [history.sent[k][inverse] + added for k in range(-delay, 0)]
        command = self._drive.command(aim, pending, np.array(ends)[:, inverse] + added)
        return (command - added)[self._binding.order]

    excite = track

    def follow_path(self, points: ArrayLike, frame: str = "") -> None:
        """Press along these points, once any present path is done. With none, back off and hold."""
        assert self.model is not None
        if frame not in ("", root := self.senses.arm.body.robot.description.root):
            raise RenoError(f"a path must be in the frame {root}, not {frame}")
        is_empty = not np.size(points)
        self.activity.queue(None if is_empty else TipPath(points, self._settings.path_speed))

    def press_with(self, force: float) -> None:
        """Change the force, from now on."""
        if self.model is None:
            raise RenoError(self._refusal)
        if not 0 < force < (self._settings.force_limit or np.inf):
            raise RenoError(f"a force must be above 0 and under force_limit, not {force:g}")
        self.activity.task.force = force

    def _successor(self, model: SwitchedModel, is_tracking: bool) -> SwitchedModel | None:
        """Return the model to go on with: this one, the present one with its surfaces, or none."""
        own = self.model
        if own and (model.channels != own.channels or model.tips != own.tips):
            return None
        if own is None or self._is_learning:
            return model
        assert model.body is not None and own.body is not None and own.pose is not None
        # Another tool point would move the tip, and the path with it, in one step.
        if is_tracking and not own.body.has_tools_of(model.body):
            return None
        # An identifier that began again under a pressing tip takes the force for weight.
        task = self.activity.task
        if is_tracking and task.pressing and not task.surface_in(model.body.surfaces):
            return None
        # The verdict counts every touch of the window, those of a table that has moved too. The
        # surface in use is checked at each sample instead.
        if len(model.unfit_reasons) <= (model.certificate.verdict != "yes"):
            return model
        # Slow work shows the arm's dynamics badly, but it still shows its surfaces.
        if not (model.body.surfaces and own.body.has_tools_of(model.body)):
            return None
        body = replace(own.body, surfaces=model.body.surfaces)
        return replace(own, **body_fields(body, own.pose))

    def _require_model(self, history: History) -> SwitchedModel:
        if self.model is None:
            raise RenoError(self._refusal)
        if abs(history.period - self.model.dt) > _SAME_PERIOD * self.model.dt:
            raise RenoError(
                f"the model's step is {self.model.dt:.3g} s, "
                f"but samples are {history.period:.3g} s apart"
            )
        if self.senses.time != history.time:
            raise RenoError("the model has only just come, or the arm reports no efforts")
        return self.model

    def _added(self) -> Floats | float:
        """Return the torques that the robot adds to a command."""
        if self._settings.gravity_compensation == "robot":
            return self.senses.arm.urdf_gravity(self.senses.positions)
        return 0.0
