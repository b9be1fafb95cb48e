"""Model predictive control of a switched model, through contact."""

from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.control.limits import Limits
from reno_ros.control.predictor import Predictor
from reno_ros.control.program import Program
from reno_ros.errors import RenoError
from reno_ros.settings import Settings, setting
from reno_ros.switched.model.switched_model import SwitchedModel

# The most inputs × horizon. The program is dense, so its cost grows as the cube of this.
MAX_VARIABLES = 400
# A plan is solved again, at most this often in all, while it changes its own sequence of modes.
PASSES = 3
# A state limit's excess costs this much more than an input change that would move the state as far.
_LIMIT_WEIGHT = 1e4
# The steps over which an input's effect is measured. A position takes two to feel a force.
_RESPONSE_STEPS = 3


@dataclass(frozen=True)
class MpcSettings(Settings):
    """The MPC's tuning. None of it has a unit."""

    horizon: int = setting(10, "The steps that are planned.", low=3, high=100)
    smoothing: float = setting(
        0.1,
        "The cost of changing an input, relative to the tracking error that the change would "
        "cause within three steps. More is gentler, and bears more model error.",
        low=1e-4,
        high=1e6,
    )
    disturbance_gain: float = setting(
        0.3, "The share of each one-step error that corrects the model. 0 is off.", low=0, high=1
    )


class SwitchedMpc:
    """Minimises Σ weights · (x − target)² + Σ costs · Δu² within the limits.

    The last plan is rolled through the guard, which gives a mode for each step. With those fixed,
    the problem is a quadratic program. Its answer is rolled again, until the modes stand.
    `weights` has one entry for each of `model.state_names`, as the state limits have.
    """

    def __init__(
        self,
        model: SwitchedModel,
        limits: Limits,
        weights: Floats,
        settings: MpcSettings | None = None,
    ) -> None:
        self.settings = settings = settings or MpcSettings()
        inputs, horizon = len(limits.slew), settings.horizon
        if (size := inputs * horizon) > MAX_VARIABLES:
            raise RenoError(f"inputs × horizon is {size}; the limit is {MAX_VARIABLES}")
        self._limits, self._weights = limits, weights
        self._limited = np.flatnonzero(
            np.isfinite([limits.state_min, limits.state_max]).any(axis=0)
        )
        self._weigh(model)
        self._predictor = Predictor(model, settings.disturbance_gain)
        self._plan: Floats | None = None
        self._differences = np.eye(size) - np.eye(size, k=-inputs)
        # The variables are the plan's change, then one excess for each limited channel.
        # The rows bound the inputs, their changes, and the states from above and from below.
        slacks = len(self._limited)
        excesses = np.tile(np.eye(slacks), (horizon, 1))
        self._constraints = np.zeros((2 * (size + horizon * slacks), size + slacks))
        self._constraints[: 2 * size, :size] = np.vstack([np.eye(size), self._differences])
        self._constraints[2 * size :, size:] = np.vstack([-excesses, excesses])
        self._program = Program(*self._constraints.shape)

    @property
    def model(self) -> SwitchedModel:
        """The model in use."""
        return self._predictor.model

    def use(self, model: SwitchedModel, state: Floats, applied: Floats) -> None:
        """Go on with a new model. The plan stays, and so does the next state that is expected."""
        self._weigh(model)
        self._predictor = self._predictor.succeeded_by(model, state, applied)

    def observe(self, before: Floats, applied: Floats, after: Floats) -> None:
        """Correct the model by one step that the robot took."""
        self._predictor.observe(before, applied, after)

    def solve(self, state: Floats, last: Floats, pending: Floats, targets: Floats) -> Floats:
        """Return the input to follow `last`.

        `pending` (delay, inputs) acts first, whatever is decided now. `targets` (horizon, states)
        are for the states after that.
        """
        if self._plan is None:
            self._plan = np.tile(last, (self.settings.horizon, 1))
        plan = np.vstack([self._plan[1:], self._plan[-1:]])
        path, modes = self._rollout(state, pending, plan)
        least = np.inf
        for _ in range(PASSES):
            plan, assumed = plan + self._improvement(plan, path, modes, last, targets), modes
            path, modes = self._rollout(state, pending, plan)
            if (cost := self._cost(plan, path, last, targets)) < least:
                least, self._plan = cost, plan
            if np.array_equal(modes, assumed):
                break
        return self._limits.allowed(self._plan[0], last, self.model.dt)

    def _weigh(self, model: SwitchedModel) -> None:
        """Price the inputs and the limits by the model's response, so that no unit matters."""
        shape = len(model.state_names), len(model.input_names)
        if shape != (len(self._weights), len(self._limits.slew)):
            raise RenoError(f"the model has {shape[0]} states and {shape[1]} inputs")
        squares = np.zeros(shape)
        for matrix in model.matrices[model.active]:
            response, total = np.zeros(shape), np.zeros(shape)
            for _ in range(_RESPONSE_STEPS):
                response = matrix[:, : shape[0]] @ response + matrix[:, shape[0] : -1]
                total += response**2
            squares = np.maximum(squares, total)
        effects = self._weights @ squares
        if not effects.all():
            name = model.input_names[int(effects.argmin())]
            raise RenoError(f"{name} moves no state channel that has a weight")
        self._change_costs = np.tile(self.settings.smoothing * effects, self.settings.horizon)
        leverage = (squares[self._limited] / effects).max(axis=1) + 1e-30
        self._excess_costs = _LIMIT_WEIGHT * max(self.settings.smoothing, 1.0) / leverage

    def _rollout(self, state: Floats, pending: Floats, plan: Floats) -> tuple[Floats, Ints]:
        path, modes = self._predictor.rollout(state, np.vstack([pending, plan]))
        return path[len(pending) :], modes[len(pending) :]

    def _changes(self, plan: Floats, last: Floats) -> Floats:
        changes = self._differences @ plan.ravel()
        changes[: len(last)] -= last
        return changes

    def _cost(self, plan: Floats, path: Floats, last: Floats, targets: Floats) -> float:
        excess = np.maximum(path - self._limits.state_max, self._limits.state_min - path)
        cost = ((path - targets) ** 2 @ self._weights).sum()
        cost += self._change_costs @ self._changes(plan, last) ** 2
        return float(cost + self._excess_costs @ excess[:, self._limited].max(0, initial=0) ** 2)

    def _sensitivities(self, modes: Ints) -> Floats:
        """Return ∂ path / ∂ plan for these modes, as (steps, states, steps × inputs)."""
        states, inputs = len(self._weights), len(self._limits.slew)
        found = np.zeros((len(modes), states, len(modes) * inputs))
        for step, matrix in enumerate(self.model.matrices[modes]):
            if step:
                np.dot(matrix[:, :states], found[step - 1], out=found[step])
            found[step, :, step * inputs : (step + 1) * inputs] = matrix[:, states:-1]
        return found

    def _improvement(
        self, plan: Floats, path: Floats, modes: Ints, last: Floats, targets: Floats
    ) -> Floats:
        """Return the best change to the plan, if the modes stay as they are."""
        limits, limited, size = self._limits, self._limited, plan.size
        sensitivities, changes = self._sensitivities(modes), self._changes(plan, last)
        weighted = (sensitivities * self._weights[:, None]).reshape(-1, size).T
        priced = self._differences.T * self._change_costs
        hessian = np.diag(np.concatenate([np.zeros(size), self._excess_costs]))
        hessian[:size, :size] = weighted @ sensitivities.reshape(-1, size)
        hessian[:size, :size] += priced @ self._differences
        gradient = np.zeros(len(hessian))
        gradient[:size] = weighted @ (path - targets).ravel() + priced @ changes

        self._constraints[2 * size :, :size] = np.tile(
            sensitivities[:, limited].reshape(-1, size), (2, 1)
        )
        reach = limits.slew * self.model.dt
        changes, open_side = changes.reshape(plan.shape), np.full((len(plan), len(limited)), np.inf)
        below, above = (
            (bound - path)[:, limited] for bound in (limits.state_min, limits.state_max)
        )
        lower = np.concatenate([limits.input_min - plan, -reach - changes, -open_side, below], None)
        upper = np.concatenate([limits.input_max - plan, reach - changes, above, open_side], None)
        best = self._program.solve(hessian, gradient, self._constraints, lower, upper)
        return best[:size].reshape(plan.shape)
