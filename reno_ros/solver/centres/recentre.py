"""Moving a mode's matrix after its polyhedron has gained samples."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.centres.chebyshev import Chebyshev
from reno_ros.solver.centres.ellipsoid import ellipsoid_centre
from reno_ros.solver.centres.fallback import simplex_centre
from reno_ros.solver.centres.least_squares import least_squares
from reno_ros.solver.centres.projection import Projection
from reno_ros.solver.centres.slabs import Empty, Slabs
from reno_ros.solver.effort import Effort

CENTRES = ("projection", "chebyshev", "ellipsoid")
# Inside what the coverage counts as a fit, so that no sample is branched on twice.
_KEPT_SHARE = 1 - 1e-6


def recentre(
    slabs: Slabs,
    matrix: Floats,
    kind: str,
    anchor: Floats | None,
    metric: Floats | None,
    effort: Effort,
) -> Floats | Empty | None:
    """Return `matrix` with each row that misses a sample moved to a centre of its polytope.

    Without an `anchor`, the least-squares fit of the samples is projected. None means that
    neither a centre nor a proof was found, in floating point or in the time left.
    """
    violated = [row for row in range(len(matrix)) if slabs.share(row, matrix[row]) > _KEPT_SHARE]
    if not violated:
        return matrix
    fitted = least_squares(slabs)
    if isinstance(fitted, Empty):
        return fitted
    anchor = fitted if anchor is None else anchor
    method = Chebyshev(slabs) if kind == "chebyshev" else Projection(slabs, metric)
    moved = matrix.copy()
    for output in violated:
        found: Floats | Empty | None = None
        if kind != "chebyshev":
            found = slabs.accepted(output, anchor[output])
        if found is None:
            found = _out_of_reach(slabs, output)
        if found is None and effort.seconds_left:
            effort.centres += 1
            found = method.centre(output, anchor[output])
        if found is None and effort.seconds_left:
            effort.fallbacks += 1
            found = simplex_centre(slabs, output, anchor[output], effort.seconds_left)
        if not isinstance(found, np.ndarray):
            return found
        moved[output] = found
        if kind == "ellipsoid":
            middle = ellipsoid_centre(slabs, output, found, effort.seconds_left)
            effort.centres += 1
            effort.fallbacks += middle is None
            moved[output] = found if middle is None else middle
    return moved


def _out_of_reach(slabs: Slabs, output: int) -> Empty | None:
    """Refute by one sample that no row in the box can reach, such as x = 0 with a large y."""
    reach = slabs.gamma * np.abs(slabs.x).sum(axis=1) + slabs.inner[:, output]
    weights = np.zeros(len(reach))
    weights[np.argmax(np.abs(slabs.y[:, output]) - reach)] = 1.0
    return slabs.refuted(output, weights)
