"""Drops the steps that show no dynamics, before a fit."""

import numpy as np

from reno_ros.arrays import Bools
from reno_ros.signals.steps import Steps
from reno_ros.signals.timing import Timing

# A sample is a spike if it jumps out and back by this many times the usual largest change.
# An impact jumps as far, but does not come back.
SPIKE_FACTOR = 20.0
USUAL_PERCENTILE = 99.0


def clean(steps: Steps, timing: Timing) -> tuple[Steps, dict[str, int]]:
    """Return the steps without gaps and spikes, and how many each of those took."""
    gaps = timing.gaps(steps)
    spikes = _spike_steps(steps) & ~gaps
    return steps.where(~(gaps | spikes)), {"gaps": int(gaps.sum()), "spikes": int(spikes.sum())}


def _spike_steps(steps: Steps) -> Bools:
    changes = steps.after - steps.before
    sizes = np.abs(changes)
    usual = np.percentile(sizes, USUAL_PERCENTILE, axis=0, method="lower")
    large = (sizes > SPIKE_FACTOR * usual) & (usual > 0)
    returns = np.abs(changes[:-1] + changes[1:]) < sizes[:-1] / 2
    spikes = (large[:-1] & large[1:] & returns).any(axis=1)
    return np.append(spikes, False) | np.append(False, spikes)
