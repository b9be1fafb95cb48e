"""Follows a stream of steps with a model: which mode each was in, and whether the model fits."""

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.parallel import CHUNK_ROWS, chunks
from reno_ros.signals.pairs import Pairing, Pairs, paired
from reno_ros.signals.steps import Steps
from reno_ros.switched.model.detector import Detector, DetectorRun
from reno_ros.switched.model.misfits import biases, mode_misfits
from reno_ros.switched.model.mode_filter import ModeFilter
from reno_ros.switched.model.parameters import ModelParameters
from reno_ros.switched.regression import apply_affine
from reno_ros.switched.sums import add_to_rows

# With no contact found, this times the evidence for one is how often an answer is wrong.
_MISSED_SHARE = 0.5


class Follower:
    """Takes one batch of steps after another, and uses no step to judge an earlier one."""

    MEMORY_SECONDS = 0.4

    def __init__(self, model: ModelParameters) -> None:
        self.model, detector = model, model.detector
        self.pairing = Pairing(model.sampling, len(model.input_names))
        self._modes, stated = np.flatnonzero(model.active), model.certificate
        dynamics, bias = np.concatenate(model.active_dynamics), np.zeros((2, model.core.shape[1]))
        slopes, offsets = dynamics[:, :-1].T.copy(), dynamics[:, -1].copy()
        self._limits = slopes, offsets, stated.tolerance, stated.bias_limit, float(model.dt), bias
        self._guard = model.guard[model.active][:, model.active].mean(axis=0, keepdims=True)
        self._is_split = len(self._modes) > len(model.contact_states)
        self._belief = np.full(len(model.core), 1 / len(model.core))
        self._if_free = 1 - _MISSED_SHARE * model.evidence.strength
        measured = len(model.channels.state)
        self._run = DetectorRun(detector, measured) if isinstance(detector, Detector) else None

    def __call__(self, steps: Steps) -> tuple[Floats, Bools, Bools]:
        """Return the modes' probabilities, and which steps are whole and which are explained."""
        if len(steps.table) > CHUNK_ROWS:
            parts = zip(*(self(steps[rows]) for rows in chunks(len(steps))), strict=True)
            beliefs, whole, explained = map(np.concatenate, parts)
            return beliefs, whole, explained
        model = self.model
        found = paired(steps.table, steps.states, *self.pairing.arguments)
        points, changes, starts, lengths, whole, gaps = found
        fits, explained = _judged(points, changes, whole, *self._limits)
        if isinstance(model.detector, ModeFilter):
            pairs = Pairs(points, changes, starts, lengths, model.sampling.memory)
            beliefs = model.detector.follow(pairs, model.active_guard, model.active, self._belief)
            self._belief = beliefs[-1] if len(steps) else self._belief
            return beliefs, whole, explained
        chances = (
            self._run(steps, lengths, starts | gaps)
            if self._run
            else np.full((len(steps), 1), self._if_free)
        )
        # Where each contact state has one mode, any scores choose it.
        scores = apply_affine(self._guard, points)[:, 0] if self._is_split else fits
        return _by_mode(chances, scores, self._modes, model.classes), whole, explained


def step_modes(model: ModelParameters, steps: Steps) -> Ints:
    """Return each step's likeliest mode."""
    return Follower(model)(steps)[0].argmax(axis=1)


@njit(cache=True, nogil=True)
def _by_mode(chances: Floats, scores: Floats, modes: Ints, classes: Ints) -> Floats:
    """Give each contact state's probability to the one of its `modes` that the guard prefers."""
    beliefs = np.zeros((len(chances), len(classes)))
    for row in range(len(chances)):
        for state in range(chances.shape[1]):
            best = -1
            for i, mode in enumerate(modes):
                if classes[mode] == state and (best < 0 or scores[row, i] > scores[row, best]):
                    best = i
            if best >= 0:
                beliefs[row, modes[best]] = chances[row, state]
    return beliefs


@njit(cache=True, nogil=True)
def _judged(
    points: Floats,
    changes: Floats,
    whole: Bools,
    slopes: Floats,
    offsets: Floats,
    tolerance: Floats,
    limit: Floats,
    dt: float,
    memory: Floats,
) -> tuple[Floats, Bools]:
    """Return each step's misfit under each mode, and whether the model explains it."""
    products, states = points @ slopes, len(tolerance)
    add_to_rows(products, offsets)
    predicted = products.reshape(len(points), len(offsets) // states, states)
    fits, explained = mode_misfits(changes, predicted, tolerance), np.empty(len(points), np.bool_)
    bias = biases(changes, predicted, fits, ~whole, dt, memory)
    for row in range(len(fits)):
        explained[row] = fits[row].min() <= 1
        for i in range(len(limit)):
            explained[row] &= bias[row, i] <= limit[i]
    return fits, explained
