"""Our own implementations of the methods that the solver is compared with.

Each takes (x, y, modes, seconds) and returns "yes", "no" or "unknown". `seconds` is CPU time.
"""

import time

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from benchmarks.solver.systems import EPS, GAMMA, TAU

# No system is drawn from this seed, or the first start would be its true matrices.
_START_SEED = 2**40


def widths(x, eps):
    return eps * np.abs(x).max(axis=1) + TAU


def chebyshev_matrix(x, y):
    """Return the Chebyshev centre of one mode's polyhedron, from one LP, or None if it is empty."""
    outputs, columns = y.shape[1], x.shape[1]
    normals = np.vstack([x, -x, np.eye(columns), -np.eye(columns)])
    reach = widths(x, EPS[0])[:, None]
    limits = np.vstack([y + reach, reach - y, np.full((2 * columns, outputs), GAMMA)])
    radius = np.tile(np.linalg.norm(normals, axis=1), outputs)
    rows = np.column_stack([np.kron(np.eye(outputs), normals), radius])
    gain = np.append(np.zeros(outputs * columns), -1)
    # With no integers, `milp` is scipy's thinnest wrapper of the HiGHS simplex.
    answer = milp(
        gain,
        constraints=LinearConstraint(rows, ub=limits.T.ravel()),
        bounds=Bounds(np.append(np.full(outputs * columns, -GAMMA), 0), GAMMA),
        options={"presolve": False},
    )
    return answer.x[:-1].reshape(outputs, columns) if answer.status == 0 else None


def plain_tree(x, y, modes, seconds):
    """The paper's algorithm with Chebyshev centres, helped in every way that needs no proposal.

    It branches on the most violated sample, tries the nearest mode first, tries only one unused
    mode, and solves and rescans only the mode that changed.
    """
    deadline = time.process_time() + seconds
    allowed, x_rows, y_rows = widths(x, EPS[1]), x.T.copy(), y.T.copy()

    def explore(members, misfits):
        nearest = misfits.min(axis=0)
        sample = int(nearest.argmax())
        if nearest[sample] <= 1:
            return "yes"
        used = sum(map(bool, members))
        for mode in np.argsort(misfits[: used + 1, sample]):
            if time.process_time() > deadline:
                return "unknown"
            joined = [[*own, sample] if j == mode else own for j, own in enumerate(members)]
            matrix = chebyshev_matrix(x[joined[mode]], y[joined[mode]])
            if matrix is not None:
                moved = misfits.copy()
                moved[mode] = np.abs(matrix @ x_rows - y_rows).max(axis=0) / allowed
                if (verdict := explore(joined, moved)) != "no":
                    return verdict
        return "no"

    return explore([[]] * modes, np.tile(np.abs(y).max(axis=1) / allowed, (modes, 1)))


def big_m_milp(x, y, modes, seconds):
    """One binary for each sample and mode, at the wider tolerance, with the least valid big M."""
    count, outputs = y.shape
    reach = widths(x, EPS[1])
    big_m = (GAMMA * np.abs(x).sum(axis=1) + np.abs(y).T - reach).ravel()
    predict = sparse.kron(sparse.eye(modes * outputs), x)
    switch = sparse.diags(big_m) @ sparse.vstack([sparse.eye(count)] * outputs)
    switches = sparse.block_diag([switch] * modes)
    targets, slack = np.tile(y.T.ravel(), modes), np.tile(big_m + np.tile(reach, outputs), modes)
    one_mode = sparse.hstack([sparse.eye(count)] * modes)
    rows = sparse.bmat([[predict, switches], [-predict, switches], [None, one_mode]], "csc")
    upper = np.concatenate([slack + targets, slack - targets, np.ones(count)])
    lower = np.concatenate([np.full(2 * len(slack), -np.inf), np.ones(count)])
    entries = predict.shape[1]
    # Sample t may use only the first t + 1 modes, which removes most of the symmetry.
    allowed = (np.arange(modes)[:, None] <= np.arange(count)).ravel()
    answer = milp(
        np.zeros(rows.shape[1]),
        constraints=LinearConstraint(rows, lower, upper),
        integrality=np.arange(rows.shape[1]) >= entries,
        bounds=Bounds(
            np.append(np.full(entries, -GAMMA), np.zeros(len(allowed))),
            np.append(np.full(entries, GAMMA), allowed),
        ),
        options={"time_limit": seconds},
    )
    return {0: "yes", 2: "no"}.get(answer.status, "unknown")


def k_linreg(x, y, modes, seconds, subsample=None):
    """Alternate labelling and least squares from random starts, until the first fit in tolerance.

    With `subsample`, it iterates on that many samples for each regressor and mode, and looks at
    all of them only once those fit.
    """
    deadline, random = time.process_time() + seconds, np.random.default_rng(_START_SEED)
    everything = x, y, widths(x, EPS[1])
    while time.process_time() < deadline:
        part = everything
        if subsample:
            rows = random.permutation(len(x))[: subsample * modes * x.shape[1]]
            part = tuple(array[rows] for array in everything)
        start = random.normal(size=(modes, y.shape[1], x.shape[1])) / np.sqrt(x.shape[1])
        matrices = _descend(*part, start, deadline)
        if matrices is not None and subsample:
            matrices = _descend(*everything, matrices, deadline)
        if matrices is not None:
            return "yes"
    return "unknown"


def _descend(x, y, allowed, matrices, deadline):
    """Return the first iterate within tolerance, or None once the cost has stalled."""
    previous, ridge = np.inf, 1e-9 * np.eye(x.shape[1])
    energies = np.empty((len(matrices), len(x)))
    while time.process_time() < deadline:
        for start in range(0, len(x), 1024):  # chunks that stay in the cache
            rows = slice(start, start + 1024)
            residuals = matrices @ x[rows].T
            residuals -= y[rows].T.copy()
            np.einsum("mds,mds->ms", residuals, residuals, out=energies[:, rows])
        labels, energy = energies.argmin(axis=0), energies.min(axis=0)
        groups = [np.flatnonzero(labels == mode) for mode in range(len(matrices))]
        if (energy <= y.shape[1] * allowed**2).all() and all(
            (np.abs(x[own] @ matrix.T - y[own]) <= allowed[own, None]).all()
            for own, matrix in zip(groups, matrices, strict=True)
        ):
            return matrices
        if energy.sum() > previous * (1 - 1e-3):
            break
        previous = energy.sum()
        for mode, own in enumerate(groups):
            regressors = x.take(own, axis=0)
            gram = regressors.T @ regressors + ridge
            matrices[mode] = np.linalg.solve(gram, regressors.T @ y.take(own, axis=0)).T
    return None
