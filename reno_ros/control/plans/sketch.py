"""A linear stand-in for a rollout, which is cheap enough to search widely.

A torch's path has many local minima: a spot is missed, or two are visited in the wrong order. No
gradient leads out of those. In the frame's modes, the last state is taken to change by
Σ_t G_t ⊙ (û_t − ū_t), where û_t is step t's control and ū_t the present one. That is exact for
diffusion, and only a proposal elsewhere: the model itself judges each plan that it gives.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.stats import qmc

from reno_ros.arrays import Floats
from reno_ros.control.plans.variables import Drive, Variables
from reno_ros.operators.fields import Singles
from reno_ros.operators.frames import Frame

# Over all axes. In 2D this holds a spot whose radius is a twentieth of the domain.
MODES = 576
# Swaps grow as the square of the steps, and a Gauss-Newton step as the cube of the variables.
MOST_STEPS, MOST_VARIABLES = 64, 512
# Rows that a step may jump to.
LIBRARY_ROWS = 256
# Each pass makes the jumps and swaps that gain, and then takes Gauss-Newton steps.
PASSES, SLIDES = 3, 3
# A kick throws some steps anywhere, and the plan then settles again, perhaps lower.
KICKS, KICKED_SHARE = 3, 0.5
_LEAST_GAIN = 2e-3
_FIRST_DAMPING, _MOST_DAMPING = 0.03, 30.0


class Sketch:
    """Holds what depends only on the variables. `frame` has the model's axes."""

    @staticmethod
    def suits(variables: Variables) -> bool:
        """Whether a plan of these variables can be sketched."""
        is_small = variables.shape[0] <= MOST_STEPS and variables.span.size <= MOST_VARIABLES
        return variables.shape[0] > 1 and is_small and variables.act_by_controls_alone

    def __init__(self, variables: Variables, frame: Frame, random: np.random.Generator) -> None:
        self._variables, self._random = variables, random
        self._frame = frame.narrowed([round(MODES ** (1 / len(frame.axes)))] * len(frame.axes))
        low, high = variables.low.min(axis=0), variables.high.max(axis=0)
        self._rows = low + (high - low) * qmc.Halton(len(low), seed=random).random(LIBRARY_ROWS)
        self._library = self._modes_of(variables.controls(self._rows))
        self._allowed = self._within_bounds(self._rows)
        # Modes of one wavelength share a gain, which averages out what is not diagonal.
        frequencies = self._frame.frequencies([1.0] * len(frame.axes)).ravel()
        self._rings = np.unique(np.rint(2 * frequencies), return_inverse=True)[1]

    def fit(self, pull_back: Callable[[Singles], Drive], shape: tuple[int, ...]) -> None:
        """Measure the gains. `pull_back` takes a cotangent of one plan's states, of this shape."""
        members = np.eye(self._rings.max() + 1, dtype=np.float32)[self._rings]
        gains = []
        for channel in range(shape[1]):
            signs = self._random.choice([-1.0, 1.0], self._frame.modes)
            probe = np.zeros((1, *shape), np.float32)
            probe[0, -1, channel] = self._frame.synthesise(signs, shape[2:])
            by_control = np.nan_to_num(np.asarray(pull_back(probe).controls)[0])
            found = self._modes_of(by_control) * signs.ravel()
            gains.append((found @ members / members.sum(axis=0))[..., self._rings])
        self._gains = np.stack(gains, axis=1, dtype=np.float32)  # (steps, states, controls, modes)
        products = np.einsum("tscm,tsdm->tcdm", self._gains, self._gains)
        pairs = self._library[:, :, None] * self._library[:, None]
        self._sizes = _flat(products) @ _flat(pairs).T

    def improved(
        self, point: Floats, miss: Singles, penalty: Floats, kicks: bool, pause: Callable[[], None]
    ) -> Floats:
        """Return a point that should lessen ‖miss‖² + Σ vᵀ penalty v. `miss` is this point's.

        `pause` is called every millisecond or so, and may raise.
        """
        self._pause = pause
        values, steps = self._variables.values(point), len(point)
        controls = self._modes_of(self._variables.controls(values))
        wanted = self._response(controls).sum(axis=0) - self._modes_of(miss)
        best = self._settled(values, controls, wanted, penalty)
        for _ in range(KICKS * kicks):
            moved = self._random.permutation(steps)[: math.ceil(KICKED_SHARE * steps)]
            rows = self._random.integers(LIBRARY_ROWS, size=len(moved))
            moved, rows = (each[self._allowed[moved, rows]] for each in (moved, rows))
            values, controls = best[1].copy(), best[2].copy()
            values[moved], controls[moved] = self._rows[rows], self._library[rows]
            best = min(best, self._settled(values, controls, wanted, penalty), key=lambda b: b[0])
        return self._variables.points(best[1])

    def _settled(
        self, values: Floats, controls: Singles, wanted: Singles, penalty: Floats
    ) -> tuple[float, Floats, Singles]:
        for index in range(PASSES):
            if not self._rearrange(values, controls, wanted, penalty) and index:
                break
            cost, values, controls = self._slid(values, controls, wanted, penalty)
        return cost, values, controls

    def _rearrange(
        self, values: Floats, controls: Singles, wanted: Singles, penalty: Floats
    ) -> int:
        """Make the best jump of a step, or swap of two, in place, while any gains. Count them."""
        first, second = np.triu_indices(len(values), 1)
        own = penalty.diagonal()
        between = (own[first] + own[second] - 2 * penalty[first, second])[:, None]
        differences = self._gains[first] - self._gains[second]
        for made in range(4 * len(values)):
            self._pause()
            responses, pulls = self._response(controls), penalty @ values
            miss = responses.sum(axis=0) - wanted
            size, without = np.square(miss).sum(), miss - responses
            pulled = _flat(np.einsum("tscm,tsm->tcm", self._gains, without))
            jumps = _squares(without)[:, None] + 2 * pulled @ _flat(self._library).T + self._sizes
            moves = self._rows.T - values[..., None]
            jumps = jumps + (moves * (2 * pulls[..., None] + own[:, None, None] * moves)).sum(
                axis=1
            )
            jumps[~self._allowed] = np.inf
            changes = _through(differences, controls[second] - controls[first])
            moves, fits = values[second] - values[first], self._within_bounds(values)
            swaps = _squares(changes + miss)
            swaps = swaps + (moves * (2 * (pulls[first] - pulls[second]) + between * moves)).sum(1)
            swaps[~(fits[first, second] & fits[second, first])] = np.inf
            if not min(jumps.min(), swaps.min()) < (1 - _LEAST_GAIN) * size:
                return made
            if jumps.min() < swaps.min():
                step, row = np.unravel_index(jumps.argmin(), jumps.shape)
                values[step], controls[step] = self._rows[row], self._library[row]
            else:
                pair = np.array([first[swaps.argmin()], second[swaps.argmin()]])
                values[pair], controls[pair] = values[pair[::-1]], controls[pair[::-1]]
        return made + 1

    def _slid(
        self, values: Floats, controls: Singles, wanted: Singles, penalty: Floats
    ) -> tuple[float, Floats, Singles]:
        """Take Levenberg-Marquardt steps on all the variables."""
        variables, damping = self._variables, _FIRST_DAMPING
        span, count = variables.span.ravel(), values.shape[1]
        stiffness = span[:, None] * np.kron(penalty, np.eye(count)) * span

        def cost(values: Floats, controls: Singles) -> tuple[float, Singles]:
            miss = self._response(controls).sum(axis=0) - wanted
            return np.square(miss).sum() + (values * (penalty @ values)).sum(), miss

        least, miss = cost(values, controls)
        for _ in range(SLIDES):
            self._pause()
            point = variables.points(values)
            nudges = variables.nudges(point)
            nudged = variables.values(point + np.eye(count)[:, None] * nudges)
            changes = self._modes_of(variables.controls(nudged)) - controls
            slopes = np.einsum("tscm,vtcm->tvsm", self._gains, changes).reshape(len(span), -1)
            slopes = slopes / nudges.reshape(-1, 1)
            gradient = slopes @ miss.ravel() + span * (penalty @ values).ravel()
            free = (point.ravel() > 0) | (gradient < 0)
            free &= (point.ravel() < 1) | (gradient > 0)
            curvature = (slopes @ slopes.T + stiffness) * free * free[:, None]
            ridge = curvature.trace() / len(span) * np.eye(len(span))
            while damping < _MOST_DAMPING and curvature.trace() > 0:
                step = np.linalg.solve(curvature + damping * ridge, gradient * free)
                trial = variables.values((point - step.reshape(point.shape)).clip(0, 1))
                made = self._modes_of(variables.controls(trial))
                found, left = cost(trial, made)
                damping *= 0.25 if found < least else 4
                if found < least:
                    values, controls, least, miss = trial, made, found, left
                    break
        return least, values, controls

    def _response(self, controls: Singles) -> Singles:
        return _through(self._gains, controls)

    def _within_bounds(self, rows: Floats) -> np.ndarray:
        """Return (steps, rows): whether each step may take each row."""
        low, high = self._variables.low[:, None], self._variables.high[:, None]
        return np.asarray(((low <= rows) & (rows <= high)).all(axis=2))

    def _modes_of(self, fields: Singles) -> Singles:
        modes = self._frame.analyse(fields).astype(np.float32)
        return modes.reshape(*fields.shape[: -len(self._frame.axes)], -1)


def _through(gains: Singles, controls: Singles) -> Singles:
    return np.einsum("tscm,tcm->tsm", gains, controls)


def _flat(array: Singles) -> Singles:
    return array.reshape(len(array), -1)


def _squares(array: Singles) -> Singles:
    return np.einsum("ij,ij->i", _flat(array), _flat(array))
