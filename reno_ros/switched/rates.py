"""Decides which measured channels need their rate in the state."""

from dataclasses import replace

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.signals.blocks import spread_blocks
from reno_ros.signals.pairs import Pairs, Sampling
from reno_ros.signals.steps import Steps
from reno_ros.signals.timing import Timing
from reno_ros.switched.regression import Regression, Standardiser

# A channel gets its rate if that shrinks its typical one-step error to this share. A position
# with no velocity gains far more, and sensor noise alone can never give less than 0.86.
NEEDED_SHARE = 0.4
# A channel that follows another's change this closely is that channel's velocity already.
VELOCITY_CORRELATION = 0.9


def missing_rates(steps: Steps, timing: Timing) -> tuple[int, ...]:
    """List the state channels whose next change shows in their last, and not in the state."""
    everything = tuple(range(steps.states))
    pairs = Sampling(timing, everything).whole_pairs(steps.where(spread_blocks(len(steps))))
    if len(pairs) < 4 * pairs.points.shape[1]:
        return ()
    rates = np.s_[steps.states : 2 * steps.states]
    changes = pairs.changes[:, : steps.states]
    # What the state and input leave unexplained of each change, and of the change before it.
    both = np.hstack([changes, pairs.points[:, rates] * timing.dt])
    plain = Regression(replace(pairs, points=np.delete(pairs.points, rates, axis=1), changes=both))
    errors, earlier = np.split(plain.residuals, 2, axis=1)
    slopes = np.stack([_projection(errors, earlier), np.ones(steps.states)])
    before = _typical(errors)
    after = np.min([_typical(errors - slope * earlier) for slope in slopes], axis=0)
    matters = before > NEEDED_SHARE * _typical(changes - np.median(changes, axis=0))
    helps = (after < NEEDED_SHARE * before) & matters
    return tuple(np.flatnonzero(helps & ~_are_velocities(pairs, steps.states)).tolist())


def _are_velocities(pairs: Pairs, states: int) -> Bools:
    changes = pairs.changes[:, :states]
    midpoints = pairs.points[:, :states] + changes / 2
    standard = [Standardiser.of(values)(values)[:, :-1] for values in (changes, midpoints)]
    return np.abs(standard[0].T @ standard[1]).max(axis=0) > VELOCITY_CORRELATION * len(pairs)


def _projection(values: Floats, onto: Floats) -> Floats:
    return (values * onto).sum(axis=0) / ((onto**2).sum(axis=0) + 1e-300)


def _typical(errors: Floats) -> Floats:
    """The mean size, which impacts sway less than they do the mean square."""
    return np.abs(errors).mean(axis=0)
