"""Measures the input gains, and tells whether they are real.

Feedback answers curvature, friction and pushes with the inputs, and a plain fit credits the inputs
with them. Those are slow, so the gains come from a fit whose errors are whitened, and which has
terms for curvature. Unlike a real gain, one that noise has made changes with the time scale.
"""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.dynamics.matrices import ModeFits, Shrinkage
from reno_ros.switched.regression import Regression, inverse, solve_ridge

# The time scales go up by this factor, from the first of these seconds to the second.
_FACTOR = 3
_SCALES = 0.002, 0.1
# Gains are real if their standard error is within this share of them, and so is their change at
# the next scale and in the later half of the data. No slower scale is tried once all are sure.
SAME_GAINS, _SURE_GAINS = 0.15, 0.05
# A rarer mode, such as the moment of an impact, has too few steps to judge.
_LEAST_SHARE = 0.1
_ROWS_A_COLUMN = 5
_MOST_PRODUCTS = 36
# Errors are whitened by taking at most this share of the row before from each.
_MOST_WHITENING = 0.9
_STRETCHES = 6
# Student-t degrees of freedom of the weights.
_TAILS = 3.0


class Scales(NamedTuple):
    """The fits to choose from, and whether their gains are real."""

    fits: list[ModeFits]
    are_real: bool


class _Gains(NamedTuple):
    """Each is (modes, states, inputs), on standardised inputs. `spread` is that of the changes.

    `drift` is half of the change from the first half of the data to the second.
    """

    whole: Floats
    drift: Floats
    errors: Floats
    spread: Floats


class GainFits(ModeFits):
    """Fits that can measure their input gains, or be held to given ones."""

    _pinned: _Gains | None = None

    @property
    def _inputs(self) -> slice:
        return slice(self.regression.pairs.states, len(self.regression.gram) - 1)

    def gains(self) -> _Gains:
        """Return the gains of a whitened fit, with their jackknife errors."""
        columns, states = self._regressors.shape[1], self._changes.shape[1]
        both = np.hstack([self._regressors, self._curvature()[:, : len(self) // 10]])
        follows = ~self._slow.starts[self._rows][1:] & (np.diff(np.flatnonzero(self._rows)) == 1)
        points, changes, weights = both, self._changes, np.ones(len(both))
        for turn in range(3):
            weighted = points.T * weights
            left = changes - points @ solve_ridge(weighted @ points, weighted @ changes).T
            left *= inverse(np.sqrt(weights @ left**2 / weights.sum()))
            if turn == 0 and follows.sum() > len(both) / 2:
                kept = np.clip(
                    (left[1:] * left[:-1])[follows].mean(axis=0).max(), 0, _MOST_WHITENING
                )
                points, changes, left = (
                    (a[1:] - kept * a[:-1])[follows] for a in (points, changes, left)
                )
                left *= inverse(left.std(axis=0))
            weights = 1 / (_TAILS + (left**2).mean(axis=1))
        roots = np.sqrt(weights / weights.mean())[:, None]
        parts = [np.array_split(each * roots, 2 * _STRETCHES) for each in (points, changes)]
        grams = np.array([own.T @ own for own in parts[0]])
        crosses = np.array([own.T @ other for own, other in zip(*parts, strict=True)])
        numbers = np.arange(2 * _STRETCHES)
        uses = 1.0 * np.array(
            [
                numbers >= 0,
                numbers >= _STRETCHES,
                numbers < _STRETCHES,
                *(numbers % _STRETCHES != k for k in range(_STRETCHES)),
            ]
        )
        fits = solve_ridge(np.tensordot(uses, grams, 1), np.tensordot(uses, crosses, 1))
        found = (
            fits[..., :columns]
            .reshape(len(uses), states, self.modes, -1)
            .swapaxes(1, 2)[..., self._inputs]
        )
        errors = found[3:].std(axis=0) * math.sqrt(_STRETCHES - 1)
        return _Gains(found[0], (found[1] - found[2]) / 2, errors, self.change_spread)

    def pinned(self, gains: _Gains) -> "GainFits":
        """Return the fits that have these gains, whatever their rows say."""
        held = copy(self)
        held._pinned = gains
        return held

    def standard_errors(self, shrinkage: Shrinkage) -> Floats:
        errors = super().standard_errors(shrinkage)
        if self._pinned:
            scale = self.regression.standardiser.inverse_spread[self._inputs]
            errors[..., self._inputs] = self._pinned.errors * scale
        return errors

    def _solved(self, gram: Floats, cross: Floats, shrinkage: Shrinkage) -> Floats:
        if self._pinned:
            is_gain = np.zeros((self.modes, len(self.regression.gram)), bool)
            is_gain[:, self._inputs] = True
            own, gains = (
                is_gain.ravel(),
                self._pinned.whole.swapaxes(1, 2).reshape(-1, cross.shape[1]),
            )
            cross, gram = cross - gram[:, own] @ gains, gram * np.outer(~own, ~own)
            cross[own] = 0.0
        found = super()._solved(gram, cross, shrinkage)
        if self._pinned:
            found[..., self._inputs] = self._pinned.whole
        return found

    def _curvature(self) -> Floats:
        """Return terms for slow change, dry friction and curvature, in order of importance."""
        scale, states = self.regression.standardiser, self._changes.shape[1]
        points = self._regressors.reshape(len(self), self.modes, -1).sum(axis=1)[:, :states]
        signs = np.tanh(20 * (points + (scale.mean * scale.inverse_spread)[:states]))
        slow = np.cos(np.outer(np.linspace(0, np.pi, len(self)), np.arange(1, 6)))
        first, second = (index[:_MOST_PRODUCTS] for index in np.triu_indices(states))
        products = points[:, first] * points[:, second]
        thirds = products * points[:, (first + second + 1) % states]
        return np.hstack([slow, signs, products, points**3, thirds])


def scales(regression: Regression, labels: Ints, modes: int, keep: Bools, dt: float) -> Scales:
    """Return fits with the surest gains of any time scale, if those are real. Else plain ones."""
    count, columns = regression.regressors.shape
    longest = min(max(_SCALES[1] / dt, _FACTOR), count / (_ROWS_A_COLUMN * modes * columns))
    stride = int(max(1, min(round(_SCALES[0] / dt), longest)))
    plain = [GainFits(regression, labels, modes, stride, keep)]
    has_inputs = columns > regression.pairs.states + 1
    is_common = np.bincount(labels, minlength=modes) >= min(_LEAST_SHARE, 1 / modes) * count
    gains = [plain[0].gains()] if has_inputs else []
    least, surest = SAME_GAINS, None
    while (
        (stride := stride * _FACTOR) <= longest
        and least > _SURE_GAINS
        and (has_inputs or len(plain) < 3)
    ):
        plain.append(GainFits(regression, labels, modes, stride, keep))
        if has_inputs:
            gains.append(plain[-1].gains())
            doubt, pooled = _confirmed(gains[-2], gains[-1], is_common)
            if doubt < least:
                least, surest = doubt, (plain[-2:], pooled)
    if surest:
        return Scales([fit.pinned(surest[1]).robust() for fit in surest[0]], True)
    return Scales([*plain[:3], *(fit.robust() for fit in plain[: 2 * has_inputs])], False)


def _confirmed(fine: _Gains, slow: _Gains, is_common: Bools) -> tuple[float, _Gains]:
    """Return the doubt of the least sure input, as a share of its gains, and the gains to use.

    One mode must show an input's effect, since a stiff contact hides it. The others take that
    mode's gains, but for as much as their own clearly differ.
    """
    scale = inverse(slow.spread)[:, None]

    def sizes(gains: Floats) -> Floats:
        return np.linalg.norm(gains * scale, axis=1)

    # Half of the data scatters further than all of it does.
    changes = slow.whole - fine.whole, fine.drift / 2**0.5, fine.errors
    doubts = np.max([sizes(change) for change in changes], axis=0)
    shares = np.where(is_common[:, None], doubts / (sizes(fine.whole) + 1e-300), np.inf)
    shares[sizes(fine.whole) == 0] = np.inf
    best = shares.argmin(axis=0)[None, None]
    surest, errors = (np.take_along_axis(each, best, axis=0) for each in (fine.whole, fine.errors))
    own = np.maximum(1 - (2 * doubts * inverse(sizes(fine.whole - surest))) ** 2, 0)[:, None]
    pooled = fine._replace(
        whole=surest + own * (fine.whole - surest), errors=errors + own * (fine.errors - errors)
    )
    return float(shares.min(axis=0).max()), pooled
