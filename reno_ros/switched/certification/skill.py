"""Measures how well a model predicts samples that it was not fitted to."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.dynamics.holdout import Holdout
from reno_ros.switched.model.certificate import Skill

# A rollout that ends this many standard deviations from the truth is unbounded.
_UNBOUNDED = 20.0
_MOST_ORIGINS = 2000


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


def is_bounded(holdout: Holdout, misses: Floats) -> bool:
    """Whether there are rollouts, and none of them ends far from the truth."""
    return bool(misses.size and np.abs(misses * holdout.scale).max() < _UNBOUNDED)
