"""Model predictive control of a switched model, through contact."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from reno_ros.arrays import Floats, Ints
from reno_ros.control import planning
from reno_ros.control.limits import Limits
from reno_ros.control.program import Program
from reno_ros.control.regulator import Regulator, plan_stride
from reno_ros.errors import RenoError
from reno_ros.settings import Settings, setting

# The most inputs × horizon. The program is dense, so its cost grows as the cube of this.
MAX_VARIABLES = 400
# A plan is solved again, at most this often in all, while it changes its own sequence of modes.
PASSES = 3
# A state limit's excess costs this much more than the change of plan that would move it as far.
_LIMIT_WEIGHT = 1e4
# Limits that cut a plan by more than this would leave it short of time to brake: this many times
# the slew, or this share of the range, or any excess for these seconds.
_MOST_SLEW, _MOST_EXCESS, _LONGEST_EXCESS = 1.5, 0.5, 0.08

# The wanted z, at so many samples from the one at which the next command begins to act.
Targets = Callable[[Floats], Floats]


@dataclass(frozen=True)
class MpcSettings(Settings):
    """The MPC's tuning. The defaults find it from the model."""

    bandwidth: float = setting(
        0.0,
        "The most bandwidth of the loop, in Hz. 0 is as much as its margins and the noise allow.",
        low=0,
        high=1000,
    )
    horizon_seconds: float = setting(
        0.0, "The least time that is planned. It is at least 0.56 / bandwidth.", low=0, high=10
    )
    horizon: int = setting(10, "The moves that the planned time is cut into.", low=3, high=100)
    smoothing: float = setting(
        0.1,
        "The cost of changing an input. Each 64 times the default halves the bandwidth. "
        "Less than the default changes nothing, since the margins would not hold.",
        low=1e-4,
        high=1e6,
    )
    disturbance_gain: float = setting(
        0.3,
        "How fast a steady error is removed, as a share of the bandwidth. 0 is off.",
        low=0,
        high=1,
    )


class _Problem(NamedTuple):
    regulator: Regulator
    start: Floats
    mode: int
    offsets: Floats
    targets: Floats


class _Plan(NamedTuple):
    """`changes` has each move's δ, and `path` the z after it."""

    changes: Floats
    path: Floats
    modes: Ints


class SwitchedMpc:
    """Plans with the stiffest of the `regulators` whose plan nearly keeps to the inputs' limits.

    A softer one looks further ahead, so a large step or a tight limit only makes it slower. A plan
    is rolled through the guard, which gives each step's mode. With those fixed, the problem is a
    quadratic program. Its answer is rolled again, until the modes stand.
    No regulator before the one numbered `stiffest` is used.
    """

    def __init__(self, regulators: Sequence[Regulator], limits: Limits) -> None:
        model, moves = regulators[0].model, regulators[0].moves
        self._regulators, self._limits, self._rung, self.stiffest = regulators, limits, 0, 0
        self._model, self._reach = model, limits.slew * model.dt
        unbounded = np.full(model.states - len(model.columns), np.inf)
        self._low = np.concatenate([limits.state_min[model.columns], -unbounded, limits.input_min])
        self._high = np.concatenate([limits.state_max[model.columns], unbounded, limits.input_max])
        self._excused = np.full(len(self._low), np.inf)
        self._limited = np.flatnonzero(np.isfinite(self._high - self._low)[: model.states])
        self._weights = np.pad(regulators[0].weights, (0, model.inputs))
        self._changes, self._samples = np.zeros((moves, model.inputs)), regulators[0].samples
        # The variables are the plan's change, then one excess for each limited channel.
        # The rows bound δ, the commands, and the states from above and from below.
        size, slacks = self._changes.size, len(self._limited)
        excesses = np.tile(np.eye(slacks), (moves, 1))
        self._constraints = np.zeros((2 * (size + moves * slacks), size + slacks))
        self._constraints[:size, :size] = np.eye(size)
        self._constraints[2 * size :, size:] = np.vstack([-excesses, excesses])
        self._program = Program(*self._constraints.shape)

    @property
    def regulator(self) -> Regulator:
        """The one that made the last plan."""
        return self._regulators[self._rung]

    def solve(self, start: Floats, mode: int, offsets: Floats, targets: Targets) -> Floats:
        """Return the command's change a sample. `start` is z, and `mode` the one that led there."""
        for rung in range(max(self._rung - 1, self.stiffest), len(self._regulators)):
            regulator = self._regulators[rung]
            wanted = targets(regulator.samples * np.arange(1.0, regulator.moves + 2))
            wanted = np.minimum(np.maximum(wanted, self._low), self._high)
            problem = _Problem(regulator, start, mode, offsets, wanted)
            plan = self._best(problem, self._rolled(problem, self._shifted(regulator)), False)
            change, excess, moves = planning.demand(
                plan.changes, plan.path, self._limits.input_min, self._limits.input_max, self._reach
            )
            seconds = moves * regulator.samples * self._model.dt
            if change <= _MOST_SLEW and excess <= _MOST_EXCESS and seconds <= _LONGEST_EXCESS:
                break
        # A state that begins outside is drawn back by its target, with no need for haste.
        self._excused = np.minimum(
            self._excused, np.maximum(start - self._high, self._low - start).clip(0)
        )
        self._bounds = low, high = self._low - self._excused, self._high + self._excused
        if change > 1 or (plan.path > high).any() or (plan.path < low).any():
            plan = self._best(problem, plan, True)
        self._rung, self._changes, self._samples = rung, plan.changes, regulator.samples
        return self._changes[0]

    def _shifted(self, regulator: Regulator) -> Floats:
        """Return what is left of the last plan, on this regulator's moves."""
        stride, moves = plan_stride(self._model.dt), np.arange(regulator.moves + 1)
        before = np.clip(
            (stride + regulator.samples * moves[:, None]) / self._samples - moves[:-1], 0, 1
        )
        found: Floats = (
            (before[1:] - before[:-1]) @ self._changes * (self._samples / regulator.samples)
        )
        return found

    def _rolled(self, problem: _Problem, changes: Floats) -> _Plan:
        regulator, start, mode, offsets, _ = problem
        given = regulator.steps, self._model.guard, offsets, start, mode
        return _Plan(changes, *planning.rolled(*given, changes, regulator.substeps))

    def _best(self, problem: _Problem, plan: _Plan, is_limited: bool) -> _Plan:
        best, least = plan, np.inf
        for _ in range(PASSES):
            assumed = plan.modes
            plan = self._rolled(
                problem, plan.changes + self._improvement(problem, plan, is_limited)
            )
            given = problem.targets, self._weights, problem.regulator.change_costs
            if (cost := planning.running_cost(plan.path, plan.changes, *given)) < least:
                best, least = plan, cost
            if (plan.modes == assumed).all():
                break
        if not least < np.inf:
            raise RenoError("the plan diverges within the horizon")
        return best

    def _improvement(self, problem: _Problem, plan: _Plan, is_limited: bool) -> Floats:
        """Return the best change to the plan, if the modes stay as they are."""
        regulator, last = problem.regulator, plan.modes[-1, -1]
        values, aims = regulator.values[last], (problem.targets, self._weights)
        tail = regulator.whole_moves[last], values, regulator.backward[last], regulator.sums[last]
        slope = planning.tail_slope(*tail, problem.offsets[last], *aims[::-1])
        hessian, gradient, sensitivities = planning.condensed(
            regulator.steps,
            plan.modes,
            plan.path,
            plan.changes,
            *aims,
            regulator.change_costs,
            regulator.discount,
            values,
            slope,
        )
        factor, best, failure = lapack.dposv(hessian, -gradient)
        if failure:
            raise RenoError("the plan diverges within the horizon")
        if is_limited:
            best = self._within_limits(plan, hessian, factor, gradient, sensitivities)
        found: Floats = best[: plan.changes.size].reshape(plan.changes.shape)
        return found

    def _within_limits(
        self, plan: _Plan, hessian: Floats, factor: Floats, gradient: Floats, sensitivities: Floats
    ) -> Floats:
        limited, (changes, path, _), inputs = self._limited, plan, self._model.inputs
        size, own = changes.size, sensitivities[:, limited].reshape(-1, changes.size)
        self._constraints[size : 2 * size, :size] = sensitivities[:, -inputs:].reshape(size, size)
        self._constraints[2 * size :, :size] = np.tile(own, (2, 1))
        leverage = (own.T * lapack.dpotrs(factor, own.T)[0]).sum(axis=0) if len(limited) else own
        whole = np.zeros((size + len(limited),) * 2)
        whole[:size, :size] = hessian
        if len(limited):
            most = leverage.reshape(len(path), -1).max(axis=0) + 1e-30
            whole[size:, size:] = np.diag(_LIMIT_WEIGHT / most)
        below, above = self._bounds[0] - path, self._bounds[1] - path
        open_side = np.full((len(path), len(limited)), np.inf)
        lower = -self._reach - changes, below[:, -inputs:], -open_side, below[:, limited]
        upper = self._reach - changes, above[:, -inputs:], above[:, limited], open_side
        bounds = np.concatenate(lower, None), np.concatenate(upper, None)
        return self._program.solve(
            whole, np.pad(gradient, (0, len(limited))), self._constraints, *bounds
        )
