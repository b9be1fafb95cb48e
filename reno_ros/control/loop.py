"""Runs the estimator and the MPC of one tuning, and watches how they do."""

import math

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.error_watch import ErrorWatch
from reno_ros.control.estimator import StateEstimator
from reno_ros.control.goal import Goal
from reno_ros.control.history import History
from reno_ros.control.layout import Layout
from reno_ros.control.limits import Limits
from reno_ros.control.mpc import SwitchedMpc
from reno_ros.control.regulator import plan_stride
from reno_ros.control.tuning import Tuning
from reno_ros.control.watch import Reversals, usual_swings

# A command buzzes if it swings, faster than the bandwidth, by this share of its usual swing and by
# this many deviations of its noise.
_BUZZ_SHARE, _BUZZ_NOISES = 0.06, 6.0
# Fewer than make the supervisor fall back, so that softening has its chance.
_BUZZ_REVERSALS = 5
# A buzz makes the loop softer at most this often. One that outlasts that has another cause.
_MOST_SOFTENINGS = 3


class Loop:
    """Call `observe` with each sample. After `start`, follow that with `command`."""

    def __init__(self, tuning: Tuning, limits: Limits, layout: Layout, history: History) -> None:
        self.tuning, self._layout, self._limits = tuning, layout, limits
        model = self.model = tuning.model
        measured = history.state[model.columns]
        self.estimator = StateEstimator(model, tuning.corrections[0], measured, history.sent)
        self._stride, self._due, self._change = plan_stride(model.dt), 0, np.zeros(model.inputs)
        self._buzz = np.maximum(_BUZZ_SHARE * usual_swings(limits), _BUZZ_NOISES * tuning.noise)
        self.softenings = 0

    def observe(self, history: History) -> bool:
        """Return whether the model explains the newest sample."""
        self._due -= history.steps
        measured = history.state[self.model.columns]
        return self.estimator.observe(measured, history.sent, history.steps)

    def start(self, history: History) -> None:
        """Forget the last plan."""
        self._mpc, self._due = SwitchedMpc(self.tuning.regulators, self._limits), 0
        self._errors = ErrorWatch(self.tuning.regulators[0], self._limits, self._layout)
        self._soften(0, history)

    def command(self, history: History, goal: Goal) -> Floats:
        """Return the next command, or raise if the error grows."""
        last = history.sent[-1]
        if self._due <= 0:
            self._due = self._stride
            self._plan(history, goal)
        return last + self._change

    def _plan(self, history: History, goal: Goal) -> None:
        model, last = self.model, history.sent[-1]
        late, seconds = math.floor(model.delay), self._stride * model.dt

        def targets(samples: Floats) -> Floats:
            found = np.zeros((len(samples), model.states + model.inputs))
            wanted = goal.at(history.time + model.dt * (late + samples))
            found[:, : len(model.columns)] = wanted[:, model.columns]
            return found

        state, mode = self.estimator.ahead(history.sent)
        offsets = self.estimator.offsets
        self._change = self._mpc.solve(np.concatenate([state, last]), mode, offsets, targets)
        regulator = self._mpc.regulator
        self._errors.check(history, goal, seconds, regulator.seconds + late * model.dt)
        if self._reversals(last, self._buzz, seconds, math.pi / regulator.bandwidth) >= 0:
            self._soften(1, history)

    def _soften(self, steps: int, history: History) -> None:
        """The margins held on the model, and the robot has shown that it is not like that."""
        self.softenings = min(
            self.softenings + steps, _MOST_SOFTENINGS, len(self.tuning.regulators) - 1
        )
        self._mpc.stiffest = self.softenings
        self.estimator.corrections = self.tuning.corrections[self.softenings]
        self._reversals = Reversals(history.sent[-1], _BUZZ_REVERSALS)
