"""The default centre: the point of the polytope that is nearest to an anchor, by OSQP."""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.centres.quadratic import Quadratic
from reno_ros.solver.centres.slabs import TARGET_SHARE, WIDE_TARGET_SHARE, Empty, Slabs
from reno_ros.solver.centres.whitening import Whitened


class _Attempt(NamedTuple):
    share: float
    cost_ratio: float
    accuracy: float
    infeasibility: float
    iterations: int


# The first follows the caller's metric, up to a ratio between the dearest and the cheapest
# direction that ADMM can bear. The second gives up the metric for the best conditioning.
_ATTEMPTS = (
    _Attempt(TARGET_SHARE, 1e3, 5e-2, 1e-2, 500),
    _Attempt(WIDE_TARGET_SHARE, 1.0, 5e-3, 1e-5, 5000),
)


class Projection:
    """Projects rows of one mode's anchor, sharing each factorisation between the outputs."""

    def __init__(self, slabs: Slabs, metric: Floats | None) -> None:
        self._slabs, self._metric = slabs, metric
        self._frames: dict[bool, Whitened] = {}
        self._programs: dict[tuple[bool, _Attempt], Quadratic] = {}

    def centre(self, output: int, anchor: Floats) -> Floats | Empty | None:
        """Return a checked point or a checked proof, or None if OSQP gave neither."""
        slabs = self._slabs
        for boxed in (False, True):
            if not boxed and np.abs(anchor).max() > slabs.gamma:
                continue
            if boxed not in self._frames:
                self._frames[boxed] = Whitened(slabs, boxed, self._metric)
            frame = self._frames[boxed]
            for attempt in _ATTEMPTS:
                bounds = frame.bounds(output, anchor, attempt.share)
                found, multipliers = self._program(frame, attempt).solve(bounds.lower, bounds.upper)
                if found is not None:
                    point = frame.point(bounds, found)
                    if (accepted := slabs.accepted(output, point)) is not None:
                        return accepted
                if empty := frame.refuted(output, multipliers):
                    return empty
                if not boxed and found is not None and np.abs(point).max() > slabs.gamma:
                    break
        return None

    def _program(self, frame: Whitened, attempt: _Attempt) -> Quadratic:
        key = (frame.boxed, attempt)
        if key not in self._programs:
            costs = np.minimum((frame.strengths[0] / frame.strengths) ** 2, attempt.cost_ratio)
            self._programs[key] = Quadratic(
                costs / np.sqrt(costs[-1]),
                np.zeros(len(costs)),
                frame.basis,
                eps_abs=attempt.accuracy,
                eps_prim_inf=attempt.infeasibility,
                max_iter=attempt.iterations,
            )
        return self._programs[key]
