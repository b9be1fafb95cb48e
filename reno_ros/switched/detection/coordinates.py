"""Tells positions from velocities by the data, so that a redundant channel changes nothing."""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.signals.pairs import Pairs
from reno_ros.signals.smoothing import Decimator
from reno_ros.switched.model.motion import Coordinates
from reno_ros.switched.regression import Standardiser, inverse, solve_ridge

# A channel is another's velocity if it explains this share of the variance of that one's change.
_VELOCITY_SHARE = 0.9
# A channel is a position if its change persists from one mean to the next with this correlation.
# The overlap of the means alone gives a random walk 0.39, and smooth motion gives nearly 1.
_PERSISTENCE = 0.7


class Kinematics(NamedTuple):
    """`missing` lists the positions that need a rate in the model's state, having no velocity."""

    coordinates: Coordinates
    missing: tuple[int, ...]


def find_kinematics(pairs: Pairs, stride: int) -> Kinematics:
    """Sort the state channels, as seen through means over `stride` steps."""
    slow, states = Decimator(pairs.starts, stride), pairs.states
    points, changes = slow(pairs.points), slow(pairs.changes)
    unit = Standardiser.of(changes)(changes)[:, :-1]
    middles = points[:, :states] + changes / 2
    likeness = unit.T @ Standardiser.of(middles)(middles)[:, :-1] * (1 - np.eye(states))
    prompt: dict[int, int] = {}
    spare: dict[int, int] = {}
    for velocity in np.argsort(-likeness.max(axis=0), kind="stable").tolist():
        position = int(likeness[:, velocity].argmax())
        if position == velocity or position in (*prompt.values(), *spare):
            continue
        share, lag = _as_velocity(middles[:, velocity], changes[:, velocity], unit[:, position])
        # A filtered velocity shows a force late, and the position's own changes do not.
        if share > _VELOCITY_SHARE and (lag > 0.75 or position in prompt):
            spare[velocity] = position
        elif share > _VELOCITY_SHARE:
            prompt[position] = velocity
    paired = {*prompt, *prompt.values(), *spare, *spare.values()}
    # A quick joint shows its smoothness only at the finer scale, and a coarse encoder at this one.
    fine = Decimator(pairs.starts, max(stride // 2, 1))
    views = (points, changes), (fine(pairs.points), fine(pairs.changes))
    persists = np.any([_persistence(own) > _PERSISTENCE for _, own in views], axis=0)
    bare = [i for i in np.flatnonzero(persists).tolist() if i not in paired]
    rates = sorted({*bare, *spare.values()} - {*prompt})
    positions = sorted({*prompt, *rates})
    movers = [i for i in range(states) if i not in positions and i not in spare]
    needs_rate = np.any([_gains_from_rate(*view) for view in views], axis=0)
    return Kinematics(
        Coordinates(*(np.array(each, np.int64) for each in (positions, movers, rates))),
        tuple(i for i in bare if needs_rate[i]),
    )


def _persistence(changes: Floats) -> Floats:
    unit = Standardiser.of(changes)(changes)[:, :-1]
    return (unit[1:] * unit[:-1]).mean(axis=0)


def _as_velocity(values: Floats, changes: Floats, moves: Floats) -> tuple[float, float]:
    """Fit moves ∝ values + lag · changes. Return the share explained, and the lag in steps."""
    both = np.c_[values, changes]
    scale = Standardiser.of(both)
    regressors = scale(both)
    weights = solve_ridge(regressors.T @ regressors, regressors.T @ moves[:, None])[0]
    level, slope = scale.to_raw(weights)[:2]
    return (float((regressors @ weights).var()), slope / level) if level > 0 else (0.0, 0.0)


def _gains_from_rate(points: Floats, changes: Floats) -> np.ndarray:
    """Whether a channel's last change clearly helps the point to predict its next."""
    regressors = Standardiser.of(points)(points)[1:]
    both = np.hstack([changes[1:], changes[:-1]])
    left = both - regressors @ solve_ridge(regressors.T @ regressors, regressors.T @ both).T
    errors, earlier = np.split(left, 2, axis=1)
    slopes = (errors * earlier).sum(axis=0) * inverse((earlier**2).sum(axis=0))
    before, after = (np.abs(each).sum(axis=0) for each in (errors, errors - slopes * earlier))
    return (after < _PERSISTENCE * before) & (
        before > np.abs(changes - changes.mean(axis=0)).sum(axis=0) / 10
    )
