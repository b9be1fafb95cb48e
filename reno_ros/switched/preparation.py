"""From steps to what a fit works on. Logs and live windows both take this path."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.parallel import CHUNK_ROWS, chunks, each
from reno_ros.signals.blocks import spread_blocks
from reno_ros.signals.cleaning import clean
from reno_ros.signals.pairs import Sampling
from reno_ros.signals.steps import Steps
from reno_ros.signals.timing import Timing
from reno_ros.switched.detection.coordinates import find_kinematics
from reno_ros.switched.detection.view import FINE_SECONDS, Motion, stride_of
from reno_ros.switched.regression import Regression, inverse

# Of a long log, the search sees this many blocks, each of this many rows of its view.
_SEARCHED_BLOCKS = 24
_BLOCK_ROWS = 125
# The step length is kept while a new measurement is within this share of it.
_SAME_DT = 0.1


@dataclass(frozen=True)
class Prepared:
    """Clean `steps`, of which `searched` marks those in `motion`. `dropped` counts the others."""

    steps: Steps
    sampling: Sampling
    searched: Bools
    motion: Motion
    dropped: Counter[str]

    @property
    def whole_steps(self) -> int:
        """How many of the searched steps have the history that a pair needs."""
        starts = self.motion.pairs.starts
        return len(starts) - bool(self.sampling.rates) * int(starts.sum())


def prepare(steps: Steps, last: Sampling | None = None) -> Prepared:
    """Clean the steps. After a `last` fit, the state only gains rates, and dt stays if it can."""
    timing = Timing.measure(steps)
    if last and abs(timing.dt - last.timing.dt) < _SAME_DT * last.timing.dt:
        timing = replace(timing, dt=last.timing.dt)
    steps, dropped = clean(steps, timing)
    searched = _searched(steps, timing)
    pairs = Sampling(timing).pairs(steps.where(searched))[0]
    coordinates, missing = find_kinematics(
        pairs, stride_of(2 * FINE_SECONDS, timing.dt, len(pairs))
    )
    sampling = Sampling(timing, tuple(sorted({*missing, *(last.rates if last else ())})))
    return Prepared(
        steps, sampling, searched, Motion(pairs, coordinates, timing.dt), Counter(dropped)
    )


def _searched(steps: Steps, timing: Timing) -> Bools:
    """Mark evenly spread blocks, and those that one linear model fits worst or that have labels."""
    block = _BLOCK_ROWS * stride_of(FINE_SECONDS, timing.dt, len(steps))
    if len(steps) <= _SEARCHED_BLOCKS * block:
        return np.ones(len(steps), bool)
    sampling, labelled = Sampling(timing), steps.labels >= 0
    linear = Regression(sampling.pairs(steps.where(spread_blocks(len(steps))))[0])
    weights = linear.standardiser.to_raw(linear.overall)

    def block_squares(rows: slice) -> Floats:
        pairs = sampling.pairs(steps[rows])[0]
        residuals = pairs.changes - pairs.points @ weights[:, :-1].T - weights[:, -1]
        return np.add.reduceat(residuals**2, np.arange(0, len(residuals), block))

    squares = np.concatenate(
        each(block_squares, chunks(len(steps), (CHUNK_ROWS // block + 1) * block))
    )
    surprise = squares @ inverse(squares.sum(axis=0))
    searched = spread_blocks(len(steps), _SEARCHED_BLOCKS * block, surprise, block)
    # Labels are worth more than that, so several times as many of them are kept.
    searched[labelled] |= spread_blocks(labelled.sum(), 4 * _SEARCHED_BLOCKS * block, None, block)
    return searched
