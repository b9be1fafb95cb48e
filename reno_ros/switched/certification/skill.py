"""Measures how well a model predicts samples that it was not fitted to."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.signals.pairs import Pairs
from reno_ros.solver.window import evenly_spaced
from reno_ros.switched.dynamics.holdout import Holdout, unbroken
from reno_ros.switched.model.band import Band, band_steps
from reno_ros.switched.model.certificate import Skill

# A rollout that ends this many standard deviations from the truth is unbounded.
_UNBOUNDED = 20.0
_MOST_ORIGINS = 2000
_BAND_ORIGINS = 400


def skills(holdout: Holdout, dynamics: Floats, guard: Floats) -> tuple[Skill, ...]:
    """Return the errors after one step, and after the whole horizon."""

    def size(errors: Floats) -> Floats:
        return np.sqrt((errors**2).sum(axis=0) / max(len(errors), 1))

    paths, pairs = holdout.paths(dynamics, guard, holdout.horizon), holdout.pairs
    mean = pairs.points[:, : pairs.states].mean(axis=0)
    return tuple(
        Skill(
            ahead,
            *(
                size(guess - holdout.states(ahead))
                for guess in (paths[:, ahead - 1], holdout.states(0), mean)
            ),
        )
        for ahead in (1, holdout.horizon)
    )


def skills_on_all(pairs: Pairs, horizon: int, dynamics: Floats, guard: Floats) -> tuple[Skill, ...]:
    """Return the errors of rollouts from all over a log."""
    whole = Holdout(pairs, np.ones(len(pairs), bool), horizon, np.ones(pairs.states), _MOST_ORIGINS)
    return skills(whole, dynamics, guard)


def band(test: Holdout, dynamics: Floats, guard: Floats) -> Band:
    """Measure it on rollouts that start in the test part. The longest run on past its blocks."""
    pairs, steps, misses = test.pairs, band_steps(test.horizon), []
    for ahead in steps.tolist():
        origins = unbroken(pairs, np.ones(len(pairs), bool), ahead)
        origins = origins[test.held[origins] & test.held[origins + min(ahead, test.horizon) - 1]]
        origins = evenly_spaced(origins, _BAND_ORIGINS * test.horizon // max(ahead, test.horizon))
        ends = test.rolled(dynamics, guard, np.c_[origins, origins + ahead], 1)[:, 0]
        misses.append(ends - pairs.points[origins + ahead, : pairs.states])
    return Band.of(steps, misses, pairs.states)


def is_bounded(holdout: Holdout, misses: Floats) -> bool:
    """Whether there are rollouts, and none of them ends far from the truth."""
    return bool(misses.size and np.abs(misses * holdout.scale).max() < _UNBOUNDED)
