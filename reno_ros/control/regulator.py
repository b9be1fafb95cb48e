"""The MPC's problem at one bandwidth: its time grid, its costs, and its cost beyond the horizon."""

import math

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.control_model import ControlModel
from reno_ros.errors import RenoError

# The plan is made at most this often, in seconds. On a faster stream the command ramps between.
PLAN_PERIOD = 0.004
# The horizon covers at least this many radians at the bandwidth, and so most of a response.
_HORIZON_RADIANS = 3.5
# The guard is asked at most this often in each move of the plan.
_MOST_SUBSTEPS = 8
# Cost fades at this share of the bandwidth, so that what no input can move has a finite one.
_DISCOUNT = 0.05
# Of each input's own cost. It prices combinations of inputs that move nothing that is tracked.
_OWN_COST = 0.05
_DOUBLINGS = 11


def plan_stride(dt: float) -> int:
    """Return the samples from one plan to the next."""
    return max(1, round(PLAN_PERIOD / dt))


class Regulator:
    """Minimises Σ γᵏ (weights · (x − target)² + δᵀ R δ), where δ is the command's change a sample.

    R is the squared error that δ would cause at the `bandwidth`, in rad/s, in the mode that
    responds most. That puts the loop's poles there, whatever the units.

    A move holds δ for `samples`, in `substeps`. Over one of those, z = [x, last command] goes to
    `steps` · [z, δ, 1, disturbance], by mode. After the horizon, a mode's cost is zᵀ `values` z
    plus a term that is linear in z, and δ = −`gains` · z is its best feedback.
    """

    def __init__(
        self, model: ControlModel, weights: Floats, bandwidth: float, moves: int, seconds: float = 0
    ) -> None:
        self.model, self.weights, self.bandwidth, self.moves = model, weights, bandwidth, moves
        stride, horizon = plan_stride(model.dt), max(_HORIZON_RADIANS / bandwidth, seconds)
        periods = math.ceil(horizon / (moves * stride * model.dt))
        self.substeps = min(periods, _MOST_SUBSTEPS)
        substep = stride * math.ceil(periods / self.substeps)
        self.samples = substep * self.substeps
        self.discount = math.exp(-_DISCOUNT * bandwidth * self.samples * model.dt)
        self.change_costs = self._change_costs()
        size, sample = model.states + model.inputs, _one_sample(model)
        lifted = np.linalg.matrix_power(sample, substep)
        self.steps = np.ascontiguousarray(lifted[:, :size])
        self.whole_moves = np.linalg.matrix_power(lifted, self.substeps)[:, :size].copy()
        self._solve_beyond(self.whole_moves[..., :size], self.whole_moves[..., size:])

    @property
    def seconds(self) -> float:
        """The horizon."""
        return self.moves * self.samples * self.model.dt

    def _change_costs(self) -> Floats:
        model, radians = self.model, self.bandwidth * self.model.dt
        # Off both axes, where neither a resonance nor an unstable pole lies.
        point = np.exp(radians * np.exp(1j * np.pi / 3))
        responses = model.response(np.array([point]), model.common_modes)[:, 0]
        weighted = responses.conj().swapaxes(1, 2) * self.weights
        costs = (weighted @ responses).real / abs(point - 1) ** 2
        own = costs.diagonal(axis1=1, axis2=2)
        if not (own.max(axis=0) > 0).all():
            raise RenoError("an input moves no state channel that has a weight")
        freest = (own / own.max(axis=0)).sum(axis=1).argmax()
        found: Floats = costs[freest] + _OWN_COST * np.diag(own.max(axis=0))
        return found

    def _solve_beyond(self, onward: Floats, others: Floats) -> None:
        """Solve each mode's Riccati equation by doubling, which needs none to be stabilisable."""
        inputs, size, discount = self.model.inputs, onward.shape[1], self.discount
        driven, eye = others[..., :inputs], np.eye(size)
        own = np.diag(np.pad(self.weights, (0, inputs)))
        step, values = math.sqrt(discount) * onward, np.broadcast_to(own, onward.shape)
        reach = discount * driven @ np.linalg.solve(self.change_costs, driven.swapaxes(1, 2))
        for _ in range(_DOUBLINGS):
            both = np.linalg.solve(eye + reach @ values, np.concatenate([step, reach], axis=2))
            turned = step.swapaxes(1, 2)
            values = values + turned @ values @ both[..., :size]
            reach, step = reach + step @ both[..., size:] @ turned, step @ both[..., :size]
        self.values = (values + values.swapaxes(1, 2)) / 2
        pull = discount * driven.swapaxes(1, 2)
        # δ = −steering · (values · z⁺ + the linear term), where z⁺ is as it would be with δ = 0.
        self.steering = np.linalg.solve(self.change_costs + pull @ self.values @ driven, pull)
        self.gains = self.steering @ self.values @ onward
        self.backward = np.ascontiguousarray(
            discount * (onward - driven @ self.gains).swapaxes(1, 2)
        )
        self.sums = np.linalg.inv(eye - self.backward)


def _one_sample(model: ControlModel) -> Floats:
    """Return each mode's map of [x, last command, δ, 1, disturbance] over one sample."""
    states, inputs, measured = model.states, model.inputs, len(model.columns)
    size, fraction = states + inputs, model.delay % 1
    found = np.tile(np.eye(size + inputs + 1 + measured), (len(model.matrices), 1, 1))
    found[:, :states, :size] = model.matrices[..., :-1]
    found[:, :states, size : size + inputs] = (1 - fraction) * model.matrices[..., states:-1]
    found[:, :states, size + inputs] = model.matrices[..., -1]
    found[:, :measured, -measured:] = np.eye(measured)
    found[:, states:size, size : size + inputs] = np.eye(inputs)
    return found
