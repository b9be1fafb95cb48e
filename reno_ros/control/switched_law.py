"""The control law for a model without a URDF: the switched MPC."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.control_model import ControlModel, refuse_body
from reno_ros.control.excitation import Excitation
from reno_ros.control.goal import Goal
from reno_ros.control.history import COMMANDS_KEPT, History
from reno_ros.control.law import Spring
from reno_ros.control.layout import Layout
from reno_ros.control.link_delay import LinkDelay
from reno_ros.control.loop import Loop
from reno_ros.control.model_gate import ModelGate
from reno_ros.control.settings import ControlSettings
from reno_ros.control.tuning import Tuning, search
from reno_ros.errors import RenoError
from reno_ros.switched.model.switched_model import SwitchedModel

# A model serves a stream whose period is within this share of its own.
_SAME_PERIOD = 0.2
# While the robot is driven, a model's tuning gets a slice of work this often, in seconds.
_SLICE_PERIOD = 0.02


class SwitchedLaw:
    """A `ControlLaw` whose limits and safe behaviour are the user's settings.

    Each model is tuned between the samples. Until that is done, the last one stays in use.
    """

    def __init__(self, settings: ControlSettings, layout: Layout, seed: int) -> None:
        settings.check()
        self._settings, self._layout = settings, layout
        self.limits = settings.limits(layout.names)
        self._excitation, self._models = Excitation(settings, layout, seed), ModelGate()
        self._link = LinkDelay(settings.delay_steps)
        self.loop: Loop | None = None
        self._tuned: tuple[SwitchedModel, frozenset[str], float] | None = None
        self._search: Generator[None, None, Tuning] | None = None
        self._named, self._sliced, self._refusal = frozenset[str](), -np.inf, ""
        self._is_started = False
        kind = settings.safe_behaviour
        self._spring = Spring(
            settings.each("safe_effort"),
            settings.each("stiffness") * (kind == "hold"),
            settings.each("damping") * (kind != "constant"),
        )

    @property
    def bandwidth(self) -> float:
        """That of the loop, in Hz. It is 0 until a model has been tuned."""
        loop = self.loop
        return loop.tuning.regulators[loop.softenings].bandwidth / (2 * np.pi) if loop else 0.0

    def spring(self, history: History) -> Spring:
        return self._spring

    def offer(self, model: SwitchedModel | None, history: History, is_tracking: bool) -> bool:
        self._models.offer(model)
        if model is None:
            self.loop = self._search = self._tuned = None
            if is_tracking:
                raise RenoError("there is no model")
        return not self._models.is_holding

    def observe(self, history: History) -> bool | None:
        self._link.observe(history)
        if self.loop and history.jump:
            self.loop = Loop(self.loop.tuning, self.limits, self._layout, history)
            return None
        is_explained = self.loop.observe(history) if self.loop else None
        if history.is_settled and not 0 <= history.time - self._sliced < _SLICE_PERIOD:
            self._sliced = history.time
            self._tune_a_little(history)
        # The identifier's answers are about its newest model.
        is_newest = self.loop and self.loop.model.source is self._models.newest
        return None if is_newest and not is_explained else is_explained

    def start_exciting(self, history: History) -> None:
        if not any(self._settings.excitation):
            raise RenoError("excitation is not set")
        self._models.excite()
        if self.loop:
            self.loop.softenings = 0

    def excite(self, history: History, goal: Goal) -> Floats:
        return self._excitation(history, goal)

    def start_tracking(self, history: History) -> None:
        self._named, self._is_started = frozenset(), False
        while self._tune_a_little(history):
            pass
        if self._refusal or not self.loop:
            raise RenoError(self._refusal or "there is no model")
        self._models.close_the_loop()

    def track(self, history: History, goal: Goal) -> Floats:
        assert self.loop is not None
        if not self._settings.tracked:
            self._named = goal.named - set(self._layout.commanded)
        if not self._is_started:
            self.loop.start(history)
            self._is_started = True
        return self.loop.command(history, goal)

    def _tune_a_little(self, history: History) -> bool:
        """Return whether there is more to do."""
        model = self._models.model
        try:
            if not self._search:
                if model is None or self._tuned == (
                    task := (model, self._named, self._link.total(model))
                ):
                    return False
                self._tuned, self._refusal = task, ""
                self._search = self._new_search(model, history)
            next(self._search)
        except RenoError as error:
            self._search, self._refusal = None, str(error)
        except StopIteration as done:
            last, tuning, self._search = self.loop, done.value, None
            self.loop = Loop(tuning, self.limits, self._layout, history)
            if last and last.model.columns == tuning.model.columns:
                self.loop.estimator.take_over(last.estimator, history.sent)
            self.loop.softenings = last.softenings if last else 0
            self._is_started = False
        return True

    def _new_search(self, model: SwitchedModel, history: History) -> Generator[None, None, Tuning]:
        settings, layout = self._settings, self._layout
        refuse_body(model)
        if reasons := model.unfit_reasons:
            raise RenoError(f"the model is not fit for control: {'; '.join(reasons)}")
        if abs(history.period - model.dt) > _SAME_PERIOD * model.dt:
            raise RenoError(
                f"the model's step is {model.dt:.3g} s, "
                f"but samples are {history.period:.3g} s apart"
            )
        if (delay := self._link.total(model)) > COMMANDS_KEPT - 3:
            raise RenoError(f"the model's inputs act {delay:.0f} steps late")
        plant, names = ControlModel.of(model, layout, delay), model.predicted_names
        joints = (*layout.commanded, *sorted(self._named))
        tracked = settings.tracked or tuple(
            layout.names[layout.positions[layout.joints.index(joint)]] for joint in joints
        )
        weights = replace(settings, tracked=tracked).state_weights(names)
        rates = {*layout.velocities.tolist(), *range(len(layout.channels.state), len(layout.names))}
        is_rate = np.array([column in rates for column in plant.columns])
        weights = np.pad(weights, (0, plant.states - len(names)))
        return search(plant, weights, self.limits, is_rate, settings)
