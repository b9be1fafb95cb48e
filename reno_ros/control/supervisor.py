"""Decides what drives the robot: nothing, the excitation, the MPC or the safe behaviour."""

import math
import time
from collections import Counter
from collections.abc import Callable
from enum import Enum

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.goal import Goal
from reno_ros.control.history import COMMANDS_KEPT, History
from reno_ros.control.law import LawFactory
from reno_ros.control.laws import choose_law
from reno_ros.control.layout import Layout
from reno_ros.control.reference import Reference
from reno_ros.control.settings import ControlSettings
from reno_ros.errors import RenoError
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels
from reno_ros.switched.model.switched_model import SwitchedModel

# A sample that is this many deadlines old has a successor waiting, and gets no command.
_SUPERSEDED = 2.0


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
        law: LawFactory = choose_law,
    ) -> None:
        self.settings, self._clock = settings, clock
        self.layout = Layout(channels, settings.joints)
        self.history, self.law = History(self.layout), law(settings, self.layout, seed)
        self.phase, self.reason, self.is_fault = Phase.IDLE, "it has not been enabled", False
        self.vouched = self._heard = self._excited_until = -math.inf
        self.counts = Counter[str]()
        self._explained = -math.inf
        self._goal: Goal | None = None
        self._held: Floats | None = None
        self._missed = 0
        self._sent = self.history.sent

    @property
    def deadline(self) -> float:
        """The seconds from a sample to its command."""
        return self.settings.deadline or self.history.period

    def offer(self, model: SwitchedModel | None) -> None:
        """Pass the identifier's newest model to the law. If that raises, fall back."""
        is_tracking = self.phase is Phase.TRACKING
        try:
            is_taken = self.law.offer(model, self.history, is_tracking)
        except RenoError as error:
            self._fall_back(str(error))
            return
        if is_tracking or not is_taken:
            self.counts["models taken" if is_taken else "models declined"] += 1

    def enable(self) -> None:
        """Start the MPC, holding the present pose until a reference comes. Or raise."""
        self._require_state()
        if self.phase is Phase.TRACKING:
            return
        self.law.start_tracking(self.history)
        if doubt := self._model_doubt():
            raise RenoError(doubt)
        self._begin(Phase.TRACKING)

    def excite(self) -> None:
        """Shake the robot about the reference for `excitation_seconds`. Or raise."""
        self._require_state()
        self.law.start_exciting(self.history)
        self._excited_until = self.history.time + self.settings.excitation_seconds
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
        if not self._sent:
            self._sent.extend([self.law.spring(self.history).rest] * COMMANDS_KEPT)
        self._observe()
        if self.phase is Phase.IDLE and (reported := self.history.reported) is not None:
            limits = self.law.limits
            self._sent.append(np.clip(reported, limits.input_min, limits.input_max))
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
        return self._limited(self.law.spring(self.history).rest)

    def _observe(self) -> None:
        try:
            if self.law.observe(self.history) is not False:
                self._explained = self._clock()
        except RenoError as error:
            self._fall_back(str(error))

    def _wanted(self) -> Floats:
        layout, history, limits = self.layout, self.history, self.law.limits
        state = history.state
        try:
            if self._goal and self.phase is Phase.TRACKING:
                return self.law.track(history, self._goal)
            if self._goal and self.phase is Phase.EXCITING:
                outside = (state < limits.state_min) | (state > limits.state_max)
                if outside.any():
                    raise RenoError(f"{layout.names[int(outside.argmax())]} left its limits")
                return self.law.excite(history, self._goal)
        except RenoError as error:
            self._fall_back(str(error))
        positions = state[layout.positions[layout.motors]]
        if self._held is None:
            self._held = positions
        rest, stiffness, damping = self.law.spring(history)
        velocities = state[layout.velocities[layout.motors]]
        return rest - stiffness * (positions - self._held) - damping * velocities

    def _limited(self, wanted: Floats) -> Floats:
        # Absurd states or references can overflow, and NaN would pass through the limits.
        wanted = np.where(np.isnan(wanted), self._sent[-1], wanted)
        self._sent.append(self.law.limits.allowed(wanted, self._sent[-1], self.history.period))
        return self._sent[-1]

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
        if now - self._explained > limit:
            return "the robot has changed, and the newer models lack excitation: call ~/excite"
        return ""
