"""A plan's cost through the model. It keeps the best plan that it has seen, and the deadline."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.plans.variables import Drive, Variables
from reno_ros.errors import RenoError
from reno_ros.operators.answers import Status
from reno_ros.operators.certificate import OperatorCertificate
from reno_ros.operators.fields import Singles
from reno_ros.operators.signature import Signature

# Steps of the model in one call. The deadline is looked at between calls.
BATCH_STEPS = 32
# An error estimate is paid for beyond this share of its limit. A descent then bends away from the
# limit, where it would otherwise stop dead.
FREE_DOUBT = 0.4

# Maps each candidate's states and variables to its cost. It may also have `gradient`.
Cost = Callable[[Singles, Floats], Any]


class Model(Protocol):
    """A `Surrogate` in this process, or a `SurrogateClient` of the node."""

    @property
    def signature(self) -> Signature: ...
    @property
    def certificate(self) -> OperatorCertificate: ...
    @property
    def has_gradients(self) -> bool: ...
    def evaluate(self, inputs: Any, parameters: Any = None, *, timeout: float = ...) -> Any: ...
    def vjp(
        self, inputs: Any, cotangent: Any, parameters: Any, *, error_cotangent: Any, timeout: float
    ) -> Any: ...
    def rollout(
        self, initial: Any, steps: int, parameters: Any, *, controls: Any, timeout: float
    ) -> Any: ...
    def linearise(
        self, initial: Any, steps: int, parameters: Any, *, controls: Any, timeout: float
    ) -> Any: ...


class OutOfTime(Exception):
    """The next call of the model would end after the deadline."""


class Trial(NamedTuple):
    """A point that the model answered. `error` is its estimate, at the worst step."""

    point: Floats
    cost: float
    states: Singles
    error: float
    doubt: float


class Objective:
    """With 0 `steps`, the model answers once, for the state's channels and then the controls'."""

    def __init__(
        self,
        model: Model,
        cost: Cost,
        variables: Variables,
        steps: int,
        state: Singles | None,
        max_error: float,
        deadline: float,
    ) -> None:
        self._model, self._cost, self._variables, self._steps = model, cost, variables, steps
        self._state, self._max_error, self._deadline = state, max_error, deadline
        limits = filter(None, [max_error, model.certificate.error_limit])
        self._error_limit, self._doubt_price = min(limits, default=np.inf), 0.0
        self._seconds: dict[str, float] = {}
        self.best: Trial | None = None
        self.obstacles: Counter[str] = Counter()
        self.evaluations, self.dearest = 0, -np.inf

    def pay_for_doubt(self, caution: float) -> None:
        """From now on, a step at the estimate's limit adds this share of the costs' spread."""
        if self.best:
            self._doubt_price = caution * (self.dearest - self.best.cost)

    def costs(self, points: Floats) -> Floats:
        """Return each point's cost, which is infinite where it is refused."""
        size, found = max(BATCH_STEPS // points.shape[1], 1), [np.empty(0)]
        for part in (points[first : first + size] for first in range(0, len(points), size)):
            found.append(self.timed("costs", self._costs, part))
        return np.concatenate(found)

    def slope(self, point: Floats) -> tuple[float, Floats]:
        """Return a point's cost and its gradient."""
        if hasattr(self._cost, "gradient") and self._model.has_gradients:
            return self.timed("slope", self._backward_slope, point)
        (cost,), gradient = self.costs(point[None]), np.zeros(point.shape)
        if np.isfinite(cost):
            nudges = self._variables.nudges(point)
            for step, row in enumerate(nudges):
                nudged = np.repeat(point[None], len(row), axis=0)
                nudged[:, step] += np.diag(row)
                gradient[step] = (self.costs(nudged) - cost) / row
        return cost, np.where(np.isfinite(gradient), gradient, 0)

    def linearised(self, point: Floats) -> tuple[Drive, Any, Callable[..., Drive]]:
        """Return a point's drive, its answers, and the map from their cotangent to the drive's."""
        drive = self._variables.drive(point[None])
        given, scalars = self._given(drive), drive.parameters
        if self._steps:
            answers, pull_back = self._model.linearise(
                given, self._steps, scalars, controls=drive.controls, timeout=self._left()
            )
        else:
            answers = self._answers(drive)

        def by_drive(cotangent: Singles, on_error: Any = 0.0) -> Drive:
            if self._steps:
                found = pull_back(cotangent, error_cotangent=on_error, timeout=self._left())
                by_controls = found.controls
            else:
                found = self._model.vjp(
                    given, cotangent, _only(scalars), error_cotangent=on_error, timeout=self._left()
                )
                by_controls = found.inputs[:, 0 if self._state is None else len(self._state) :]
            if Status.EXPIRED in found.status:
                raise OutOfTime
            return Drive(by_controls, found.parameters)

        return drive, answers, by_drive

    def timed(self, kind: str, work: Callable[..., Any], *arguments: Any) -> Any:
        """Do some work, unless the last of its kind took longer than is left."""
        self.require_time(kind)
        start = time.monotonic()
        result = work(*arguments)
        self._seconds[kind] = time.monotonic() - start
        return result

    def require_time(self, kind: str = "forward") -> None:
        """Raise unless there is time for this kind of work: by default, to judge one more plan."""
        if self._seconds.get(kind, 0.0) >= self._left():
            raise OutOfTime

    def _costs(self, points: Floats) -> Floats:
        return self.judged(points, self._answers(self._variables.drive(points)))

    def _backward_slope(self, point: Floats) -> tuple[float, Floats]:
        drive, answers, by_drive = self.linearised(point)
        (cost,) = self.judged(point[None], answers)
        if not np.isfinite(cost):
            return cost, np.zeros(point.shape)
        states, values = self._states(answers), self._values(point[None])
        by_state, by_value = self._cost.gradient(states, values)  # type: ignore[attr-defined]
        rate = 2 * self._doubt_price / ((1 - FREE_DOUBT) * self._error_limit)
        by_error = rate * self._excess(answers)
        through = self._variables.pull_back(point, drive, by_drive(by_state, by_error))
        return cost, through + self._variables.span * np.reshape(by_value, point.shape)

    def _answers(self, drive: Drive) -> Any:
        given, scalars = self._given(drive), drive.parameters
        if not self._steps:
            return self._model.evaluate(given, _only(scalars), timeout=self._left())
        return self._model.rollout(
            given, self._steps, scalars, controls=drive.controls, timeout=self._left()
        )

    def _given(self, drive: Drive) -> Singles:
        controls = None if self._steps else _only(drive.controls)
        if self._state is None:
            if controls is None:
                raise RenoError("this plan needs the state that it starts from")
            return controls
        count = next(len(each) for each in drive if each is not None)
        states = np.broadcast_to(self._state, (count, *self._state.shape))
        if controls is not None and controls.shape[2:] != states.shape[2:]:
            raise RenoError(f"the state, {states.shape[1:]}, and the controls must share a grid")
        return states if controls is None else np.concatenate([states, controls], axis=1)

    def judged(self, points: Floats, answers: Any) -> Floats:
        """Return the costs of points that the model has answered, and keep the best."""
        states, errors = self._states(answers), answers.error.reshape(len(points), -1).max(axis=1)
        self.obstacles.update(filter(None, answers.reasons))
        unsure = answers.valid & (errors > (self._max_error or np.inf))
        self.obstacles[f"the error estimate is above {self._max_error:g}"] += int(unsure.sum())
        kept, costs = answers.valid & ~unsure, np.full(len(points), np.inf)
        if kept.any():
            rows = slice(None) if kept.all() else kept
            found = np.asarray(self._cost(states[rows], self._values(points[rows])), float)
            if found.shape != (kept.sum(),):
                raise RenoError(f"the cost must give one number a candidate, not {found.shape}")
            costs[rows] = np.where(np.isfinite(found), found, np.inf)
            self.obstacles["the cost is not finite"] += int(np.isinf(costs[rows]).sum())
        self.evaluations += len(points)
        self.dearest = costs.max(where=np.isfinite(costs), initial=self.dearest)
        doubts = np.square(np.fmin(self._excess(answers), 1)).sum(axis=1)
        totals, known = costs + self._doubt_price * doubts, self.best
        if totals.min() < (known.cost + self._doubt_price * known.doubt if known else np.inf):
            best = totals.argmin()
            point, found_states = points[best].copy(), states[best].copy()
            self.best = Trial(point, costs[best], found_states, float(errors[best]), doubts[best])
        if Status.EXPIRED in answers.status:
            raise OutOfTime
        return totals

    def _excess(self, answers: Any) -> Floats:
        """Return how far each (plans, steps) estimate is from free to refused."""
        shares = answers.error.reshape(len(answers.error), -1) / self._error_limit
        return np.fmax(shares - FREE_DOUBT, 0) / (1 - FREE_DOUBT)

    def _states(self, answers: Any) -> Singles:
        return answers.states if self._steps else answers.fields

    def _values(self, points: Floats) -> Floats:
        values = self._variables.values(points)
        return values if self._steps else values[:, 0]

    def _left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.0)


def _only(steps: Singles | None) -> Singles | None:
    return None if steps is None else steps[:, 0]
