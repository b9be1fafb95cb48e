"""Decides what drives the robot: nothing, the excitation, the MPC or the safe behaviour."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from enum import Enum

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.behaviours import Behaviours
from reno_ros.control.goal import Goal
from reno_ros.control.history import History
from reno_ros.control.layout import Layout
from reno_ros.control.model_gate import ModelGate
from reno_ros.control.mpc import SwitchedMpc
from reno_ros.control.predictor import refuse_body
from reno_ros.control.reference import Reference
from reno_ros.control.settings import ControlSettings
from reno_ros.errors import RenoError
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels
from reno_ros.switched.model.switched_model import SwitchedModel

# A sample that is this many deadlines old has a successor waiting, and gets no command.
_SUPERSEDED = 2.0
# A model serves a stream whose period is within this share of its own.
_SAME_PERIOD = 0.2
_COMMANDS_KEPT = 256


class Phase(Enum):
    """IDLE sends nothing, and never comes back. Only a user's request leaves IDLE or SAFE."""

    IDLE = "idle"
    EXCITING = "exciting"
    TRACKING = "tracking"
    SAFE = "safe"


class Supervisor:
    """Call `step` with each sample, and `watch` once a period while none comes.

    `reason` says why it is in its phase, and `is_fault` whether that was against the user's wish.
    `vouched` is when, by `clock`, the identifier last found that the model explains the robot.
    """

    def __init__(
        self,
        settings: ControlSettings,
        channels: Channels,
        clock: Callable[[], float] = time.monotonic,
        seed: int = 0,
    ) -> None:
        settings.check()
        self.settings, self._clock = settings, clock
        self.layout = Layout(channels, settings.joints)
        self.history, self._behaviours = History(self.layout), Behaviours(settings, seed)
        self._limits = settings.limits(self.layout.names)
        self.phase, self.reason, self.is_fault = Phase.IDLE, "it has not been enabled", False
        self.vouched = self._heard = self._excited_until = -math.inf
        self.counts = Counter[str]()
        self._models, self._explained = ModelGate(), -math.inf
        self._columns: list[int] = []
        self._goal: Goal | None = None
        self._held: Floats | None = None
        self._missed = 0
        self._sent = deque([self._behaviours.constant] * _COMMANDS_KEPT, maxlen=_COMMANDS_KEPT)
        self._delay = settings.delay_steps

    @property
    def deadline(self) -> float:
        """The seconds from a sample to its command."""
        return self.settings.deadline or self.history.period

    def offer(self, model: SwitchedModel | None) -> None:
        """Take the newest model, unless its gains are in doubt. If it is unfit, fall back."""
        self._models.offer(model)
        if self._models.is_holding:
            self.counts["models declined"] += 1
            return
        if self.phase is not Phase.TRACKING:
            return
        try:
            model, columns = self._usable_model()
            if columns == self._columns:
                self._mpc.use(
                    self._allowing_for_delay(model), self.history.state[columns], self._sent[-1]
                )
            else:
                self._start_mpc()
            self.counts["models taken"] += 1
        except RenoError as error:
            self._fall_back(str(error))

    def enable(self) -> None:
        """Start the MPC, holding the present pose until a reference comes. Or raise."""
        self._require_state()
        if self.phase is Phase.TRACKING:
            return
        model = self._usable_model()[0]
        if doubt := self._model_doubt():
            raise RenoError(doubt)
        period = self.history.period
        if abs(period - model.dt) > _SAME_PERIOD * model.dt:
            raise RenoError(
                f"the model's step is {model.dt:.3g} s, but samples are {period:.3g} s apart"
            )
        self._start_mpc()
        self._models.close_the_loop()
        self._begin(Phase.TRACKING)

    def excite(self) -> None:
        """Shake the robot about the reference for `excitation_seconds`. Or raise."""
        if not any(self.settings.excitation):
            raise RenoError("excitation is not set")
        self._require_state()
        self._excited_until = self.history.time + self.settings.excitation_seconds
        self._models.excite()
        self._begin(Phase.EXCITING)

    def disable(self) -> None:
        """Go to the safe behaviour, if anything else was driving the robot."""
        self._fall_back("it was disabled", is_fault=False)

    def follow(self, reference: Reference | None) -> None:
        """Take a reference in the samples' time. None stops at the present goal."""
        if self._goal is None:
            raise RenoError("the controller is not enabled")
        self._goal.follow(reference, self.history.time)

    def step(self, sample: Sample, age: float = 0.0) -> Floats | None:
        """Take a sample that is `age` seconds old, and return the command to send, if any."""
        sampled = self._clock() - age
        self._check_time_outs()
        if not self.history.add(sample):
            return None
        if self.history.has_jumped_back:
            self._fall_back("the state's time went back")
        reported = np.array(sample.applied)
        is_reported = reported.size and np.isfinite(reported).all()
        is_acting = is_reported and self._delay == self.settings.delay_steps
        self._observe(reported if is_acting else self._sent[-1 - self._delay])
        if self.phase is Phase.IDLE and is_reported:
            self._sent.append(np.clip(reported, self._limits.input_min, self._limits.input_max))
        if age > min(self.settings.state_timeout, _SUPERSEDED * self.deadline):
            self._sent.append(self._sent[-1])
            self._note_deadline(is_met=False)
            return None
        self._heard = sampled
        if self.phase is Phase.IDLE:
            return None
        command = self._limited(self._wanted())
        self._note_deadline(is_met=self._clock() - sampled <= self.deadline)
        return command

    def watch(self) -> Floats | None:
        """Look at the time-outs, and return a command if the state is stale."""
        self._check_time_outs()
        if self.phase is Phase.IDLE or not self._is_state_stale():
            return None
        return self._limited(self._behaviours.constant)

    def _observe(self, applied: Floats) -> None:
        if (before := self.history.before) is None:
            return
        step = before[self._columns], applied, self.history.state[self._columns]
        if self.phase is Phase.TRACKING:
            self._mpc.observe(*step)
        # The identifier vouches only for its newest model.
        if not self._models.is_holding or self._models.explains(*step):
            self._explained = self._clock()

    def _wanted(self) -> Floats:
        layout, state = self.layout, self.history.state
        motors = layout.positions[layout.motors]
        velocities = state[layout.velocities[layout.motors]]
        try:
            if self._goal and self.phase is Phase.TRACKING:
                return self._planned(self._goal)
            if self._goal and self.phase is Phase.EXCITING:
                outside = (state < self._limits.state_min) | (state > self._limits.state_max)
                if outside.any():
                    raise RenoError(f"{layout.names[int(outside.argmax())]} left its limits")
                errors = state - self._goal.at(self.history.time)
                return self._behaviours.exciting(errors[motors], velocities)
        except RenoError as error:
            self._fall_back(str(error))
        if self._held is None:
            self._held = state[motors]
        return self._behaviours.safe(state[motors] - self._held, velocities)

    def _planned(self, goal: Goal) -> Floats:
        steps = self._delay + 1 + np.arange(self.settings.horizon)
        targets = goal.at(self.history.time + self._mpc.model.dt * steps)[:, self._columns]
        state = self.history.state[self._columns]
        pending = np.array([self._sent[k] for k in range(-1 - self._delay, 0)])[1:]
        return self._mpc.solve(state, self._sent[-1], pending, targets)

    def _limited(self, wanted: Floats) -> Floats:
        # Absurd states or references can overflow, and NaN would pass through the limits.
        wanted = np.where(np.isnan(wanted), self._behaviours.constant, wanted)
        self._sent.append(self._limits.allowed(wanted, self._sent[-1], self.history.period))
        return self._sent[-1]

    def _usable_model(self) -> tuple[SwitchedModel, list[int]]:
        if (model := self._models.model) is None:
            raise RenoError("there is no model")
        refuse_body(model)
        if reasons := model.unfit_reasons:
            raise RenoError(f"the model is not fit for control: {'; '.join(reasons)}")
        if model.sampling.delay > _COMMANDS_KEPT - 2:
            raise RenoError(f"the model's inputs act {model.sampling.delay:.0f} steps late")
        return model, self.layout.columns(model.undelayed)

    def _start_mpc(self) -> None:
        (model, columns), settings = self._usable_model(), self.settings
        model = self._allowing_for_delay(model)
        limits, weights = (
            settings.limits(model.state_names),
            settings.state_weights(model.state_names),
        )
        self._mpc, self._columns = SwitchedMpc(model, limits, weights, settings), columns

    def _allowing_for_delay(self, model: SwitchedModel) -> SwitchedModel:
        """The plan starts after the commands that are on their way, so its model has no delay."""
        self._delay = max(self.settings.delay_steps, math.floor(model.sampling.delay))
        return model.undelayed

    def _begin(self, phase: Phase) -> None:
        self.phase, self.reason, self.is_fault = phase, "it was asked to", False
        self._goal, self._missed = Goal(self.layout, self.history.state), 0

    def _fall_back(self, reason: str, is_fault: bool = True) -> None:
        if self.phase in (Phase.EXCITING, Phase.TRACKING):
            self.phase, self.reason, self.is_fault = Phase.SAFE, reason, is_fault
            self._goal = self._held = None
            self.counts["fallbacks"] += is_fault

    def _note_deadline(self, is_met: bool) -> None:
        if self.phase is Phase.TRACKING:
            self.counts["deadlines met" if is_met else "deadlines missed"] += 1
            self._missed = 0 if is_met else self._missed + 1
            if self._missed >= self.settings.max_missed:
                self._fall_back(f"{self._missed} deadlines in a row were missed")

    def _check_time_outs(self) -> None:
        if self._is_state_stale():
            self._fall_back(f"the state is stale: none for {self.settings.state_timeout:g} s")
            # The robot may have moved unseen, and must not be pulled back.
            self._held = None
        elif self.phase is Phase.TRACKING and (doubt := self._model_doubt()):
            self._fall_back(doubt)
        elif self.phase is Phase.EXCITING and self.history.time > self._excited_until:
            self._fall_back("the excitation is over", is_fault=False)

    def _require_state(self) -> None:
        if self._is_state_stale() or not self.history.is_settled:
            raise RenoError("the state is stale, or has only just begun")

    def _is_state_stale(self) -> bool:
        return self._clock() - self._heard > self.settings.state_timeout

    def _model_doubt(self) -> str:
        now, limit = self._clock(), self.settings.model_timeout
        if now - self.vouched > limit:
            return f"the identifier has given no valid answer for {limit:g} s"
        if self._models.is_holding and now - self._explained > limit:
            return "the robot has changed, and the newer models lack excitation: call ~/excite"
        return ""
