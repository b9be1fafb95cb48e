"""`Planner`: samples, then rearranges, then descends, and returns the best that the model saw."""

import math
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.control.plans.descent import descend
from reno_ros.control.plans.objective import Cost, Model, Objective, OutOfTime
from reno_ros.control.plans.sampling import ranked
from reno_ros.control.plans.sketch import Sketch
from reno_ros.control.plans.target import Target
from reno_ros.control.plans.variables import MAX_VARIABLES, RowMap, Variables
from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles, as_singles
from reno_ros.settings import Settings, from_keywords, setting

# Steps of the model in a round of sampling, unless `candidates` is set.
ROUND_STEPS = 64
# More rounds, at most, while every candidate is refused.
RETRIES = 16
# The sketch is asked again while its plan leaves less than this share of the cost.
_WORTH_SKETCHING = 0.7
# Its gains are measured at the start and at its first plan. Later plans hardly move them.
_FITS = 2


@dataclass(frozen=True)
class PlanSettings(Settings):
    """How hard to search."""

    steps: int = setting(0, "Steps of a rollout. 0 asks the model once.", low=0, high=MAX_VARIABLES)
    candidates: int = setting(0, "Samples a round. 0 is 64 over the steps.", low=0, high=4096)
    rounds: int = setting(1, "Rounds of sampling. The first covers the box.", low=1, high=1000)
    descents: int = setting(1, "Descents, each from one of the best samples.", low=0, high=1000)
    evaluations: int = setting(200, "The most gradients in a descent.", low=2)
    tolerance: float = setting(
        1e-2, "A descent ends when its steps gain less than this share of the cost.", low=0
    )
    max_error: float = setting(
        0.0, "Also refuse answers whose error estimate is above this. 0 is no limit.", low=0
    )
    caution: float = setting(
        0.03, "A step at the estimate's limit costs this share of the samples' spread.", low=0
    )
    seed: int = setting(0, "Fixes the samples.", low=0, high=2**32)


class NoPlan(RenoError):
    """No candidate was answered in time, or none was allowed."""


class Plan(NamedTuple):
    """The (steps, variables) plan and its (steps, channels, *grid) states, by the model.

    A plan of 0 steps has neither first axis. `error` is the model's estimate of its own error at
    the worst step. `finished` is false if the timeout cut the search short.
    """

    variables: Floats
    cost: float
    states: Singles
    error: float
    finished: bool
    evaluations: int


class Planner:
    """Finds the variables, from `low` to `high`, of least `cost(states, variables)`.

    `controls` maps (rows, variables) to (rows, channels, *grid) fields. `parameters` maps them to
    (rows, scalars), or is the model's constant scalars. With neither, the variables are the model's
    parameters. The keywords are those of `PlanSettings`.
    """

    def __init__(
        self,
        model: Model,
        cost: Cost,
        low: ArrayLike,
        high: ArrayLike,
        *,
        controls: RowMap | None = None,
        parameters: RowMap | ArrayLike | None = None,
        **keywords: Any,
    ) -> None:
        self.model, self.cost = model, cost
        self.settings = settings = from_keywords(PlanSettings, keywords)
        self._variables = Variables(low, high, settings.steps, controls, parameters)
        self._random, self._last = np.random.default_rng(settings.seed), np.empty(0)

    def plan(
        self,
        state: ArrayLike | None = None,
        *,
        guess: ArrayLike | None = None,
        timeout: float = math.inf,
    ) -> Plan:
        """Plan from a (channels, *grid) state. Return the best plan found within `timeout` s.

        The search starts from `guess`, and from the last plan, as it was and moved on by a step.
        Raises `NoPlan`, a `RenoError`, if there is none.
        """
        if not timeout > 0:
            raise RenoError(f"timeout must be above 0, not {timeout}")
        settings, deadline, finished = self.settings, time.monotonic() + timeout, True
        given = self._variables, settings.steps, self._checked(state), settings.max_error
        objective = Objective(self.model, self.cost, *given, deadline)
        try:
            self._search(objective, self._guesses(guess))
        except OutOfTime:
            finished = False
        if not (best := objective.best):
            causes = (+objective.obstacles).most_common(1)
            raise NoPlan(f"there is no plan: {causes[0][0] if causes else 'the time ran out'}")
        self._last, values = best.point, self._variables.values(best.point)
        found = values if settings.steps else values[0], float(best.cost), best.states, best.error
        return Plan(*found, finished, objective.evaluations)

    def _search(self, objective: Objective, guesses: Floats) -> None:
        settings = self.settings
        candidates = settings.candidates or max(ROUND_STEPS // guesses.shape[1], 2)
        starts = ranked(objective.costs, guesses, candidates, settings.rounds, self._random)
        for _ in range(RETRIES):
            if not len(starts):
                starts = ranked(objective.costs, guesses[:0], candidates, 1, self._random)
        objective.pay_for_doubt(settings.caution)
        can_sketch = isinstance(self.cost, Target) and Sketch.suits(self._variables)
        for start in starts[: settings.descents]:
            if can_sketch and self.model.has_gradients:
                start = self._sketched(objective, start)
            limits = settings.evaluations, settings.tolerance, objective.dearest
            descend(objective.slope, start, *limits)

    def _sketched(self, objective: Objective, point: Floats) -> Floats:
        """Follow the sketch's proposals for as long as they gain much."""
        assert isinstance(self.cost, Target)
        sketch, trial, cost = objective.timed("sketch", lambda: self._sketch), point, math.inf
        for index in count():
            _, answers, pull_back = objective.timed("forward", objective.linearised, trial)
            (found,), states = objective.judged(trial[None], answers), answers.states[0]
            point, is_settled = trial if found < cost else point, found >= _WORTH_SKETCHING * cost
            if is_settled:
                break
            if index < _FITS:
                objective.timed("fit", sketch.fit, pull_back, states.shape)
            cost, (miss, penalty) = found, self.cost.last_step(states, point)
            trial = sketch.improved(point, miss, penalty, index > 0, objective.require_time)
        return point

    @cached_property
    def _sketch(self) -> Sketch:
        return Sketch(self._variables, self.model.signature.geometry.output, self._random)

    def _guesses(self, guess: ArrayLike | None) -> Floats:
        variables, found = self._variables, []
        if guess is not None:
            given = as_singles(guess, "guess")
            fits = given.shape in (variables.shape, variables.shape[1:])
            if not fits or not np.isfinite(given).all():
                raise RenoError(f"guess must be finite and {variables.shape}, not {given.shape}")
            found.append(variables.points(np.asarray(guess, float)))
        if len(last := self._last) > 1:
            values = variables.values(last)
            found.append(variables.points(np.concatenate([values[1:], values[-1:]])))
        return np.array([*found, last if len(last) else np.full(variables.shape, 0.5)])

    def _checked(self, state: ArrayLike | None) -> Singles | None:
        if state is None:
            return None
        fields, axes = as_singles(state, "state"), len(self.model.signature.geometry.axes)
        if fields.ndim < axes or math.prod(fields.shape[: -1 - axes]) != 1:
            raise RenoError(f"the state must be (channels, *grid), not {fields.shape}")
        return fields.reshape(-1, *fields.shape[-axes:])
