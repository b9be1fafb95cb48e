"""The centre of the largest ellipsoid in the polytope, as a conic program on Clarabel."""

from types import ModuleType

import numpy as np
from scipy import sparse

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError, needs_extra
from reno_ros.solver.centres.slabs import Slabs

# Wider than the share at which a point is accepted, so the polytope has a ball round that point.
POLYTOPE_SHARE = 0.8
_ACCEPTED_SHARE = 0.9
# The program has p(p + 1)/2 dense unknowns, and takes seconds a node beyond this.
MAX_COLUMNS = 16


def conic_solver(columns: int) -> ModuleType:
    """Return Clarabel, or raise if this centre cannot be used with so many regressors."""
    if columns > MAX_COLUMNS:
        raise RenoError(f"the ellipsoid centre takes up to {MAX_COLUMNS} x columns, not {columns}")
    with needs_extra("ellipsoid"):
        import clarabel
    return clarabel


def ellipsoid_centre(slabs: Slabs, output: int, inside: Floats, seconds: float) -> Floats | None:
    """Maximise Σ log L[k, k] over ellipsoids {c + L u : ‖u‖₂ ≤ 1}, given a point `inside`.

    Each slab |nᵀz − m| ≤ 1 holds the ellipsoid if ‖Lᵀn‖₂ ≤ 1 ± (nᵀc − m).
    """
    columns = slabs.x.shape[1]
    clarabel = conic_solver(columns)
    widths = slabs.inner[:, output] + POLYTOPE_SHARE * slabs.gap[:, output]
    widths = np.concatenate([np.where(widths > 0, widths, 1.0), np.full(columns, slabs.gamma)])
    middles = np.concatenate([slabs.y[:, output] - slabs.x @ inside, -inside]) / widths
    # The centre is affine invariant, so whitening does not move it.
    normals, to_white = np.linalg.qr(np.vstack([slabs.x, np.eye(columns)]) / widths[:, None])

    # The unknowns are c, then the logarithms' lower bounds, then L's lower triangle.
    below, across = np.tril_indices(columns)
    entries, axes = 2 * columns + np.arange(len(below)), np.arange(columns)
    unknowns = entries[-1] + 1
    sides = np.vstack([normals, -normals])
    balls, ball_limits = np.zeros((len(sides), columns + 1, unknowns)), np.zeros_like(sides)
    balls[:, 0, :columns] = sides
    balls[:, 1 + across, entries] = sides[:, below]
    ball_limits = np.column_stack([1 + np.concatenate([middles, -middles]), ball_limits])
    logarithms = np.zeros((columns, 3, unknowns))
    logarithms[axes, 0, columns + axes] = logarithms[axes, 2, entries[below == across]] = -1
    gain = np.zeros(unknowns)
    gain[columns : 2 * columns] = -1

    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit = False, seconds
    answer = clarabel.DefaultSolver(
        sparse.csc_matrix((unknowns, unknowns)),
        gain,
        sparse.csc_matrix(np.vstack([*balls, *logarithms])),
        np.concatenate([ball_limits.ravel(), np.tile([0.0, 1.0, 0.0], columns)]),
        [clarabel.SecondOrderConeT(columns + 1)] * len(sides)
        + [clarabel.ExponentialConeT()] * columns,
        settings,
    ).solve()
    if answer.status not in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved):
        return None
    point = inside + np.linalg.lstsq(to_white, np.array(answer.x[:columns]), rcond=0)[0]
    return slabs.accepted(output, point, _ACCEPTED_SHARE)
