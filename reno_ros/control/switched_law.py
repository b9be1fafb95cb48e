"""The control law for a model without a URDF: the switched MPC."""

import math

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.excitation import Excitation
from reno_ros.control.goal import Goal
from reno_ros.control.history import COMMANDS_KEPT, History
from reno_ros.control.law import Spring
from reno_ros.control.layout import Layout
from reno_ros.control.model_gate import ModelGate
from reno_ros.control.mpc import SwitchedMpc
from reno_ros.control.predictor import refuse_body
from reno_ros.control.settings import ControlSettings
from reno_ros.errors import RenoError
from reno_ros.switched.model.switched_model import SwitchedModel

# A model serves a stream whose period is within this share of its own.
_SAME_PERIOD = 0.2


class SwitchedLaw:
    """A `ControlLaw` whose limits and safe behaviour are the user's settings."""

    def __init__(self, settings: ControlSettings, layout: Layout, seed: int) -> None:
        settings.check()
        self._settings, self._layout = settings, layout
        self.limits = settings.limits(layout.names)
        self._excitation, self._models = Excitation(settings, seed), ModelGate()
        self._mpc: SwitchedMpc | None = None
        self._columns: list[int] = []
        self._delay = settings.delay_steps
        kind = settings.safe_behaviour
        self._spring = Spring(
            settings.each("safe_effort"),
            settings.each("stiffness") * (kind == "hold"),
            settings.each("damping") * (kind != "constant"),
        )

    def spring(self, history: History) -> Spring:
        return self._spring

    def offer(self, model: SwitchedModel | None, history: History, is_tracking: bool) -> bool:
        self._models.offer(model)
        if is_tracking and not self._models.is_holding:
            model, columns = self._usable_model()
            if self._mpc and columns == self._columns:
                state = history.state[columns]
                self._mpc.use(self._allowing_for_delay(model), state, history.sent[-1])
            else:
                self._start_mpc()
        return not self._models.is_holding

    def observe(self, history: History) -> bool | None:
        if (before := history.before) is None or not self._mpc:
            return None
        is_acting = history.reported is not None and self._delay == self._settings.delay_steps
        applied = history.reported if is_acting else history.sent[-1 - self._delay]
        assert applied is not None
        step = before[self._columns], applied, history.state[self._columns]
        self._mpc.observe(*step)
        return self._models.explains(*step) if self._models.is_holding else None

    def start_exciting(self, history: History) -> None:
        if not any(self._settings.excitation):
            raise RenoError("excitation is not set")
        self._models.excite()

    def excite(self, history: History, goal: Goal) -> Floats:
        layout, state = self._layout, history.state
        errors = (state - goal.at(history.time))[layout.positions[layout.motors]]
        return self._excitation(errors, state[layout.velocities[layout.motors]])

    def start_tracking(self, history: History) -> None:
        model, period = self._usable_model()[0], history.period
        if abs(period - model.dt) > _SAME_PERIOD * model.dt:
            raise RenoError(
                f"the model's step is {model.dt:.3g} s, but samples are {period:.3g} s apart"
            )
        self._start_mpc()
        self._models.close_the_loop()

    def track(self, history: History, goal: Goal) -> Floats:
        assert self._mpc is not None
        steps = self._delay + 1 + np.arange(self._settings.horizon)
        targets = goal.at(history.time + self._mpc.model.dt * steps)[:, self._columns]
        pending = np.array([history.sent[k] for k in range(-1 - self._delay, 0)])[1:]
        return self._mpc.solve(history.state[self._columns], history.sent[-1], pending, targets)

    def _usable_model(self) -> tuple[SwitchedModel, list[int]]:
        if (model := self._models.model) is None:
            raise RenoError("there is no model")
        refuse_body(model)
        if reasons := model.unfit_reasons:
            raise RenoError(f"the model is not fit for control: {'; '.join(reasons)}")
        if model.sampling.delay > COMMANDS_KEPT - 2:
            raise RenoError(f"the model's inputs act {model.sampling.delay:.0f} steps late")
        return model, self._layout.columns(model.undelayed)

    def _start_mpc(self) -> None:
        (model, columns), settings = self._usable_model(), self._settings
        model = self._allowing_for_delay(model)
        limits, weights = (
            settings.limits(model.state_names),
            settings.state_weights(model.state_names),
        )
        self._mpc, self._columns = SwitchedMpc(model, limits, weights, settings), columns

    def _allowing_for_delay(self, model: SwitchedModel) -> SwitchedModel:
        """The plan starts after the commands that are on their way, so its model has no delay."""
        self._delay = max(self._settings.delay_steps, math.floor(model.sampling.delay))
        return model.undelayed
