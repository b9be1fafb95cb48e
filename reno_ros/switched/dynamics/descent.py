"""Moves the matrices and the guard together down the gradient of their rollouts' errors."""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.dynamics.gradient import Batch, RolloutData, Singles, rollout_gradient
from reno_ros.switched.dynamics.holdout import unbroken
from reno_ros.switched.regression import Standardiser, apply_affine, inverse

_BATCH = 32
_LONGEST_ROLLOUT = 500
# Noise is drawn once, for this many batches, and used in turn.
_DRAWS = 101
_SURVEYED_ROWS = 2000
# Adam's step, as a share of the error that there is. What all modes share moves this much faster.
_RATE, _SHARED_RATE, _GUARD_RATE = 0.09, 2.0, 0.18
# How strongly each of those is drawn back to where it began.
_DECAY, _SHARED_DECAY, _GUARD_DECAY = 0.1, 0.02, 0.6
# The guard's scores are multiplied by the first of these at the start, and the second at the end.
_SHARPNESS = 0.3, 6.0
# Noise on the scores makes neighbouring modes agree where they meet.
_GUARD_NOISE = 0.7
# The weight of keeping each mode in its contact state, beside that of the error.
_PULL = 0.02
# Whitening stops at this variance. Directions with less are those that a rollout soon leaves.
_LEAST_VARIANCE = 3.0
# A channel may drift this many times as far as its means over this many stretches of the data vary.
_DRIFT, _STRETCHES = 5.0, 6
_DRIFT_RIDGE = 1e-3


class Modes(NamedTuple):
    """`dynamics` (modes, states, columns) and `scores` (modes, columns) act on [point, 1].

    `owners` has each mode's contact state.
    """

    dynamics: Floats
    scores: Floats
    owners: Ints

    @property
    def guard(self) -> Floats:
        """The guard that takes the best score, whatever the last mode was."""
        return np.tile(self.scores, (len(self.scores), 1, 1))

    def chosen(self, points: Floats) -> Ints:
        """Return the mode that the guard gives each point."""
        return apply_affine(self.scores[None], points)[:, 0].argmax(axis=1)

    def where(self, keep: Bools | Ints) -> "Modes":
        """Keep some modes."""
        return Modes(self.dynamics[keep], self.scores[keep], self.owners[keep])


class Start(NamedTuple):
    """What the modes are like before the descent: each state's errors, in its own unit.

    The last states are the `rates` of those channels, over `dt`. With `is_causal`, the guard
    learns nothing new from the inputs.
    """

    step_errors: Floats
    rollout_errors: Floats
    rates: tuple[int, ...]
    dt: float
    is_causal: bool


class RolloutDescent:
    """Fits modes to the rollouts of `pairs`. `contacts` is −1 where a pair's is not known."""

    def __init__(self, pairs: Pairs, contacts: Ints, horizon: int, start: Start) -> None:
        self._pairs, self._start, self._horizon = pairs, start, min(horizon, _LONGEST_ROLLOUT)
        self._random, states, memory = np.random.default_rng(0), pairs.states, pairs.memory
        own = Standardiser.of(pairs.points[:, : pairs.channels])
        # A mean has its channel's scale, so that it follows the same rule once standardised.
        sources = np.r_[: pairs.channels, memory.columns]
        self._scale = Standardiser(own.mean[sources], own.spread[sources])
        self._table = table = self._scale(pairs.points).astype(np.float32)
        self._surveyed = table[:: len(table) // _SURVEYED_ROWS + 1]
        self._guard_columns = np.r_[(sources < states) | (not start.is_causal), True]
        self._units = own.inverse_spread[:states]
        self._basis = _basis(self._surveyed, pairs)
        self._reach = self._reach_of_a_step()
        errors, measured = start.rollout_errors * self._units, states - len(start.rates)
        usual = np.sqrt(np.mean(errors[:measured] ** 2))
        # A derived rate is mostly noise, and counts little.
        prices = np.r_[np.ones(measured), 0.3 * (usual * inverse(errors[measured:])) ** 2]
        weights = prices / (prices @ errors**2)
        lengths, paces, weights, scales = _singles(
            pairs.lengths, memory.paces, weights, np.linalg.norm(self._reach, axis=1)
        )
        self._data = RolloutData(
            table, lengths, np.ones_like(lengths), contacts, memory.columns, paces, weights, scales
        )

    def cost(self, modes: int) -> float:
        """Return about the microseconds of one iteration. No clock is read, so fits repeat."""
        rows, width = modes * (self._pairs.states + 1), self._table.shape[1]
        return 60 + self._horizon * (1.5 + (rows + 10) * (width + 15) / 400)

    def without_levels(self, modes: Modes) -> Modes:
        """Return the nearest modes that bear a drift of the channels, and from now fit only such.

        Each channel is taken to drift far more than it did. One that has not drifted keeps its say.
        """
        channels, table = self._pairs.channels, self._table[:, :-1]
        stretches = np.array_split(table[:, :channels], _STRETCHES)
        drifts = _DRIFT * np.std([own.mean(axis=0) for own in stretches], axis=0)
        states, rates = self._pairs.states, len(self._start.rates)
        drifts[states - rates : states] = 0
        shifts = np.eye(channels)[np.r_[:channels, self._pairs.memory.columns]] * drifts
        rows = self._surveyed[:, :-1].astype(float)
        moments = rows.T @ rows / len(rows) + _DRIFT_RIDGE * np.eye(rows.shape[1])
        projection = np.eye(table.shape[1] + 1)
        projection[:-1, :-1] = np.linalg.solve(moments + shifts @ shifts.T, moments).T
        self._basis = self._basis @ projection
        return modes._replace(
            dynamics=self._scale.to_raw(self._scale.from_raw(modes.dynamics) @ projection)
        )

    def split(self, modes: Modes, count: int) -> Modes:
        """Return `count` modes that predict as these do, each cut up by planes drawn at random."""
        chosen = (self._surveyed @ self._scale.from_raw(modes.scores).T).argmax(axis=1)
        sizes, parts = np.bincount(chosen, minlength=len(modes.owners)), np.ones_like(modes.owners)
        for _ in range(count - len(parts) if sizes.any() else 0):
            parts[np.argmax(np.sqrt(sizes) / parts)] += 1
        parents = np.repeat(np.arange(len(parts)), parts)
        planes = np.zeros((len(parents), len(self._basis)))
        for parent in np.flatnonzero(parts > 1):
            own, rows = parents == parent, self._surveyed[chosen == parent]
            drawn = self._random.normal(size=(own.sum(), len(self._basis))) @ self._basis
            drawn = (drawn - drawn.mean(axis=0)) * self._guard_columns
            scores = rows @ drawn.T
            drawn[:, -1] -= scores.mean(axis=0)
            planes[own] = drawn * inverse(scores.std(axis=0))[:, None]
            planes[own, -1] -= (rows @ planes[own].T).max(axis=1).mean()
        finer = modes.where(parents)
        return finer._replace(scores=finer.scores + self._scale.to_raw(planes))

    def descend(
        self, modes: Modes, counted: Bools, iterations: int, noise: float, begin: float = 0.0
    ) -> Modes:
        """Fit to the errors of the `counted` pairs, with the guard `begin` of the way to hard.

        Rollouts are disturbed by `noise` times the error that there is, so that the modes learn
        to bear states that the data lacks.
        """
        count, states, width = modes.dynamics.shape
        horizon, random = self._horizon, self._random
        origins = unbroken(self._pairs, np.ones(len(counted), bool), horizon)
        origins = origins[counted[origins + horizon // 2] | counted[origins + horizon - 1]]
        if not len(origins):
            return modes
        dynamics = self._scale.from_raw(modes.dynamics) * self._units[:, None]
        scores = self._scale.from_raw(modes.scores - modes.scores.mean(axis=0))
        mixing, decays = self._mixing(count, (self._surveyed @ scores.T).std(axis=0).max())
        free = np.ones((len(mixing), width))
        free[-count:] = self._guard_columns
        first, basis, free, counted = _singles(
            np.vstack([*dynamics, scores]), self._basis, free, counted
        )
        data, moves = self._data._replace(counted=counted), np.zeros((len(decays), width), "f4")
        kicks, biases = _singles(
            noise * self._kicks(random.normal(size=(horizon + _DRAWS, states, _BATCH))),
            _GUARD_NOISE * random.normal(size=(_DRAWS, count, _BATCH)),
        )
        origins = random.choice(origins, (iterations, _BATCH))
        adam, (soft, hard) = _Adam(moves.shape), _SHARPNESS
        for step in range(iterations):
            done, shift = step / iterations, step % _DRAWS
            batch = Batch(origins[step], kicks[shift:][:horizon], biases[shift])
            stacked = first + mixing @ moves @ basis * free
            sharpness = soft * (hard / soft) ** (begin + (1 - begin) * done)
            slope = rollout_gradient(stacked, modes.owners, data, batch, sharpness, _PULL * horizon)
            rate = _RATE / width**0.5 * min(1, (step + 1) / 10, 2 * (1 - done))
            moves -= rate * (adam.direction(mixing.T @ (slope * free) @ basis.T) + decays * moves)
        moved = np.nan_to_num(mixing @ moves @ basis * free).astype(float)
        changes = moved[:-count].reshape(count, states, width) * inverse(self._units)[:, None]
        return Modes(
            modes.dynamics + self._scale.to_raw(changes),
            modes.scores + self._scale.to_raw(moved[-count:]),
            modes.owners,
        )

    def _reach_of_a_step(self) -> Floats:
        """Return the map from a move of 1 in each state to the standardised changes."""
        start, units = self._start, self._units
        sizes = np.minimum(start.rollout_errors / self._horizon, 3 * start.step_errors)
        reach = np.diag(sizes)
        # A position moves by exactly its new rate.
        for rate, position in enumerate(start.rates, len(units) - len(start.rates)):
            reach[position], reach[rate, rate] = 0, 0.3 * start.step_errors[rate]
            reach[position, rate] = start.dt * reach[rate, rate]
        return units[:, None] * reach

    def _kicks(self, normals: Floats) -> Floats:
        """Size noise so that it adds up to about the error that a rollout has."""
        sizes = np.full(len(self._reach), self._horizon**0.5)
        sizes[len(sizes) - len(self._start.rates) :] = 3
        return self._reach * sizes @ normals

    def _mixing(self, count: int, score_spread: float) -> tuple[Singles, ...]:
        """Return the map from the moves (each mode's, shared, the guard's), and their decays."""
        states = len(self._reach)
        own = np.kron(np.c_[np.eye(count), np.full(count, _SHARED_RATE)], self._reach)
        # A sharp guard has large weights, and needs larger steps to turn.
        guard = np.eye(count) * _GUARD_RATE / _RATE * max(1, score_spread / 3) ** 0.5
        mixing = np.block(
            [[own, np.zeros((len(own), count))], [np.zeros((count, own.shape[1])), guard]]
        )
        decays = np.repeat([_DECAY, _SHARED_DECAY, _GUARD_DECAY], [count * states, states, count])
        return _singles(mixing, decays[:, None])


class _Adam:
    """With one scale for each row, and a cap on a gradient that is far above the recent ones."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._mean, self._squares = np.zeros(shape, "f4"), np.zeros((shape[0], 1), "f4")
        self._steps, self._usual = 0, 0.0

    def direction(self, gradient: Singles) -> Singles:
        squares = np.einsum("ij,ij->i", gradient, gradient)[:, None] / gradient.shape[1]
        size = float(squares.sum()) ** 0.5 + 1e-30
        capped = min(size, 2 * self._usual or size)
        self._usual += (capped - self._usual) * (0.1 if self._steps else 1)
        self._steps += 1
        self._mean += 0.1 * (gradient * (capped / size) - self._mean)
        self._squares += 0.02 * (squares * (capped / size) ** 2 - self._squares)
        unbiased = (1 - 0.98**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        return self._mean * (unbiased / (np.sqrt(self._squares) + 1e-12))


def _basis(table: Singles, pairs: Pairs) -> Floats:
    """Return the map to the features that the descent works on: alike in size, and less correlated.

    Each mean is taken as its difference from the next faster one, which no offset changes.
    """
    basis, faster = np.eye(table.shape[1]), list(range(pairs.channels))
    for column, source in enumerate(pairs.memory.sources, pairs.channels):
        basis[column, faster[source]], faster[source] = -1, column
    features = Standardiser.of((table @ basis.T)[:, :-1])
    standard = features((table @ basis.T)[:, :-1])[:, :-1]
    variances, directions = np.linalg.eigh(standard.T @ standard / len(standard))
    whitening = directions / np.sqrt((variances + _LEAST_VARIANCE) / (1 + _LEAST_VARIANCE))
    whitened = features.to_raw(np.pad(whitening.T, [(0, 0), (0, 1)]))
    return np.vstack([whitened, basis[-1]]) @ basis


def _singles(*arrays: np.ndarray) -> tuple[Singles, ...]:
    return tuple(np.ascontiguousarray(each, np.float32) for each in arrays)
