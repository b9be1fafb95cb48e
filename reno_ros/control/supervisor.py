"""Decides what drives the robot: nothing, the excitation, the control law or the safe behaviour."""

import math
import time
from collections import Counter
from collections.abc import Callable
from enum import Enum

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.compilation import compile_control
from reno_ros.control.goal import Goal
from reno_ros.control.history import COMMANDS_KEPT, History
from reno_ros.control.law import LawFactory
from reno_ros.control.laws import choose_law
from reno_ros.control.layout import Layout
from reno_ros.control.reference import Reference
from reno_ros.control.settings import ControlSettings
from reno_ros.control.stopping import Stop
from reno_ros.control.watch import Watch
from reno_ros.errors import RenoError
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels
from reno_ros.switched.model.switched_model import SwitchedModel

# A sample that is this many deadlines old has a successor waiting, and gets no command.
_SUPERSEDED = 2.0
# A plan rides on its soft limits, so a state may pass them by this share of their range.
_LIMIT_MARGIN = 0.02
# Swings of up to this many deviations are the excitation's own.
_EXCITED_SWING = 6.0
# The longest half period of an oscillation, in seconds. A moving reference may ask for 4 Hz.
_HALF_PERIOD_MOVING, _HALF_PERIOD_AT_REST, _HALF_PERIOD_SAFE = 0.125, 0.3, 1.0
# Each unexplained second counts against `model_timeout`, and each explained one earns back this
# much. So two thirds of the answers must be valid.
_EARNED_BACK = 0.5


class Phase(Enum):
    """IDLE sends nothing, and never comes back. Only a user's request leaves IDLE or SAFE."""

    IDLE = "idle"
    EXCITING = "exciting"
    TRACKING = "tracking"
    SAFE = "safe"


class Supervisor:
    """Call `step` with each sample, and `watch` once a period while none comes.

    `reason` says why it is in its phase, and `is_fault` whether that was against the user's wish.
    `vouched` and `doubted` are the times, by `clock`, of the last samples to which the identifier
    gave a valid answer and an invalid one.
    """

    def __init__(
        self,
        settings: ControlSettings,
        channels: Channels,
        clock: Callable[[], float] = time.monotonic,
        seed: int = 0,
        law: LawFactory = choose_law,
    ) -> None:
        compile_control()
        self.settings, self._clock, interface = settings, clock, settings.command_interface
        self.layout = Layout(channels, settings.joints)
        self.history = History(self.layout, has_inertia=interface == "effort")
        self.law = law(settings, self.layout, seed)
        self.phase, self.reason, self.is_fault = Phase.IDLE, "it has not been enabled", False
        self.vouched = self.doubted = self._heard = self._began = self._excited_until = -math.inf
        self.counts = Counter[str]()
        self._stop = Stop(interface, self.layout, self.law, self.history)
        self._goal: Goal | None = None
        self._watch: Watch | None = None
        self._missed, self._blind_steps, self._unexplained = 0, 0, 0.0
        self._sent = self.history.sent

    @property
    def deadline(self) -> float:
        """The seconds from a sample to its command."""
        return self.settings.deadline or self.history.period

    @property
    def parting_command(self) -> Floats:
        """The command to leave the robot with, if no other can follow."""
        limits = self.law.limits
        wanted = self._stop.blind() if self._is_state_stale() else self._stop.constant()
        return np.minimum(np.maximum(wanted, limits.input_min), limits.input_max)

    def offer(self, model: SwitchedModel | None) -> None:
        """Pass the identifier's newest model to the law. If that raises, fall back."""
        is_tracking = self.phase is Phase.TRACKING
        try:
            is_taken = self.law.offer(model, self.history, is_tracking)
        except RenoError as error:
            self.fall_back(str(error))
            return
        if is_tracking or not is_taken:
            self.counts["models taken" if is_taken else "models declined"] += 1

    def enable(self) -> None:
        """Start tracking, and hold the present pose until a reference comes. Or raise."""
        self._require_state()
        if self.phase is Phase.TRACKING:
            return
        silence = self._silence()
        self.law.start_tracking(self.history)
        if doubt := silence or self._misfit():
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
        self.fall_back("it was disabled", is_fault=False)

    def fall_back(self, reason: str, is_fault: bool = True) -> None:
        """Go to the safe behaviour for this reason, if anything else was driving the robot."""
        if self.phase in (Phase.EXCITING, Phase.TRACKING):
            self.phase, self.reason, self.is_fault = Phase.SAFE, reason, is_fault
            self._goal = self._watch = None
            self._stop.begin()
            self.counts["fallbacks"] += is_fault

    def follow(self, reference: Reference | None) -> None:
        """Take a reference in the samples' time. None stops at the present goal."""
        if self._goal is None:
            raise RenoError("the controller is not enabled")
        self._goal.follow(reference, self.history.time)

    def step(self, sample: Sample, age: float = 0.0) -> Floats | None:
        """Take a sample that is `age` seconds old, and return the command to send, if any."""
        sampled, history = self._clock() - age, self.history
        self._check_time_outs()
        if not history.add(sample):
            self.counts["samples thrown out"] += 1
            return None
        if history.jump:
            self.fall_back(history.jump)
            self._stop.let_go()
        self._observe()
        if self.phase is Phase.IDLE:
            self._sent.append(self._command_in_force())
        elif age > min(self.settings.state_timeout, _SUPERSEDED * self.deadline):
            self._sent.append(self._sent[-1])
            self._note_deadline(sampled, is_met=False)
            return None
        if age <= self.settings.state_timeout:
            self._heard = sampled
        if self.phase is Phase.IDLE:
            return None
        command = self._limited(self._wanted())
        self._judge_command()
        self._note_deadline(sampled, is_met=self._clock() - sampled <= self.deadline)
        return command

    def watch(self) -> Floats | None:
        """Look at the time-outs, and return a command if the state is stale."""
        self._check_time_outs()
        if self.phase is Phase.IDLE or not self._is_state_stale():
            return None
        self._blind_steps += 1
        return self._limited(self._stop.blind())

    def _command_in_force(self) -> Floats:
        """Return what another controller is sending, as far as that can be told."""
        limits, reported = self.law.limits, self.history.reported
        is_told = reported is not None and self.settings.command_interface != "position"
        found = reported if reported is not None and is_told else self._stop.constant()
        return np.minimum(np.maximum(found, limits.input_min), limits.input_max)

    def _observe(self) -> None:
        history, sent = self.history, self._sent
        if not sent:
            sent.extend([self._command_in_force()] * COMMANDS_KEPT)
        # The last command stayed in force over the periods that had no good sample.
        sent.extend([sent[-1]] * (history.steps - 1 - self._blind_steps))
        self._blind_steps = 0
        try:
            is_explained = self.law.observe(history)
        except RenoError as error:
            self.fall_back(str(error))
            return
        if is_explained is None:
            is_explained = self.vouched >= self.doubted
        if history.is_settled:
            debt = self._unexplained + history.period * (-_EARNED_BACK if is_explained else 1)
            self._unexplained = min(max(debt, 0.0), 1.1 * self.settings.model_timeout)

    def _wanted(self) -> Floats:
        history = self.history
        if self._watch is None:
            self._watch = self._new_watch()
        if trespass := self._watch.trespass(history, self.law.limits):
            self._alarm(trespass)
        try:
            if self._goal and self.phase is Phase.TRACKING:
                return self.law.track(history, self._goal)
            if self._goal and self.phase is Phase.EXCITING:
                return self.law.excite(history, self._goal)
        except RenoError as error:
            self.fall_back(str(error))
        return self._stop.command()

    def _new_watch(self) -> Watch:
        is_exciting = self.phase is Phase.EXCITING
        ignored = _EXCITED_SWING * self.settings.each("excitation") * is_exciting
        margin = 0.0 if is_exciting else _LIMIT_MARGIN
        return Watch(self.layout, self.law.limits, self.history, margin, ignored)

    def _judge_command(self) -> None:
        if self._watch is None:
            return
        history, half_period = self.history, _HALF_PERIOD_SAFE
        if self._goal:
            is_at_rest = history.time > self._goal.end
            half_period = _HALF_PERIOD_AT_REST if is_at_rest else _HALF_PERIOD_MOVING
        if fault := self._watch.fault(history, self.law.limits, self._stop.constant(), half_period):
            if self.phase is Phase.SAFE:
                self._stop.soften()
            self._alarm(fault)

    def _alarm(self, fault: str) -> None:
        """Fall back. The safe behaviour keeps the first fault as its reason."""
        if self.phase is Phase.SAFE and not self.is_fault:
            self.reason, self.is_fault = f"while safe, {fault}", True
        self.fall_back(fault)
        self._watch = None

    def _limited(self, wanted: Floats) -> Floats:
        # Absurd states or references can overflow, and NaN would pass through the limits.
        wanted = np.where(np.isnan(wanted), self._sent[-1], wanted)
        self._sent.append(self.law.limits.allowed(wanted, self._sent[-1], self.history.period))
        return self._sent[-1]

    def _begin(self, phase: Phase) -> None:
        self.phase, self.reason, self.is_fault = phase, "it was asked to", False
        self._goal, self._watch, self._missed = Goal(self.layout, self.history.state), None, 0
        self._stop.begin()
        # A law may have taken long to start, and what queued up meanwhile is no fault.
        self._began = self._clock()

    def _note_deadline(self, sampled: float, is_met: bool) -> None:
        if self.phase is Phase.TRACKING and sampled >= self._began:
            self.counts["deadlines met" if is_met else "deadlines missed"] += 1
            self._missed = 0 if is_met else self._missed + 1
            if self._missed >= self.settings.max_missed:
                self.fall_back(f"{self._missed} deadlines in a row were missed")

    def _check_time_outs(self) -> None:
        if self._is_state_stale():
            limit = self.settings.state_timeout
            self.fall_back(f"the state is stale: none for {limit:g} s{self._flaw()}")
            self._stop.let_go()
        elif self.phase is Phase.TRACKING and (doubt := self._silence() or self._misfit()):
            self.fall_back(doubt)
        elif self.phase is Phase.EXCITING and self.history.time > self._excited_until:
            self.fall_back("the excitation is over", is_fault=False)

    def _require_state(self) -> None:
        if self._is_state_stale() or not self.history.is_settled:
            raise RenoError(f"the state is stale, or has only just begun{self._flaw()}")
        if self.settings.command_interface == "position":
            here, limits = self.history.state[self.layout.positions], self.law.limits
            here = here[self.layout.motors]
            if (outside := (here < limits.input_min) | (here > limits.input_max)).any():
                joint = self.layout.commanded[int(outside.argmax())]
                raise RenoError(f"{joint} is outside input_min and input_max, and would jump")

    def _flaw(self) -> str:
        return self.history.flaw and f" (the last was thrown out: {self.history.flaw})"

    def _is_state_stale(self) -> bool:
        return self._clock() - max(self._heard, self._began) > self.settings.state_timeout

    def _silence(self) -> str:
        limit = self.settings.model_timeout
        if self._clock() - max(self.vouched, self.doubted, self._began) > limit:
            return f"the identifier has given no valid answer for {limit:g} s"
        return ""

    def _misfit(self) -> str:
        if self._unexplained > self.settings.model_timeout:
            return "too few answers are valid: the model does not explain the robot. Call ~/excite"
        return ""
