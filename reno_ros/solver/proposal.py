"""A k-LinReg proposal for callers who bring none. It only orders the search."""

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.solver.branching import MILD_MISFIT
from reno_ros.solver.centres.whitening import column_scales, sample_weights
from reno_ros.solver.coverage import Coverage
from reno_ros.solver.effort import Effort

# Samples for each regressor and mode: to find the modes, and then to sharpen them.
_SEARCHED_PER_COLUMN = 16
_SHARPENED_PER_COLUMN = 100
_FEWEST_SAMPLES = 200
_MAX_ITERATIONS = 30
# Keeps the normal equations solvable where columns are constant or duplicated.
_RIDGE = 1e-12


class Proposer:
    """Improves matrices by rounds of robust k-LinReg on a subsample, reseeding the idle modes."""

    def __init__(self, coverage: Coverage, modes: int) -> None:
        self._coverage, self._modes = coverage, modes
        self._random = np.random.default_rng(0)
        self._columns = coverage.window.x.shape[1]

    def improved(self, matrices: Floats | None, missed: Ints, effort: Effort) -> Floats:
        """Return new matrices. Modes of `matrices` that explain samples keep their numbers."""
        rows = self._subsample(_SEARCHED_PER_COLUMN)
        if len(missed) and len(rows) < len(self._coverage.window):
            extra = self._random.choice(missed, min(len(missed), len(rows) // self._modes), False)
            rows = np.concatenate([rows, extra])
        return self._regress(self._reseeded(matrices, rows), rows, effort)

    def sharpened(self, matrices: Floats) -> Floats:
        """Refit each mode to more of the samples that it nearly explains."""
        rows = self._subsample(_SHARPENED_PER_COLUMN)
        labels, misfits = self._coverage.nearest(matrices, rows)
        x, y, _ = self._weighted(rows)
        return _refitted(matrices, x, y, labels, (misfits <= MILD_MISFIT).astype(float))

    def gross_share(self, matrices: Floats) -> float:
        """Estimate the share of samples that are far from every mode."""
        misfits = self._coverage.nearest(matrices, self._subsample(_SEARCHED_PER_COLUMN))[1]
        return np.count_nonzero(misfits > MILD_MISFIT) / len(misfits)

    def _subsample(self, per_column: int) -> Ints:
        total = len(self._coverage.window)
        count = max(per_column * self._modes * self._columns, _FEWEST_SAMPLES)
        return np.arange(total) if count >= total else self._random.integers(total, size=count)

    def _weighted(self, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """Return x and y with each sample divided by its tube, and each output's unit."""
        window = self._coverage.window
        x, y = window.x.take(rows, axis=0), window.y.take(rows, axis=0)
        widths = self._coverage.tube.widths(x)
        weights = sample_weights(widths)[:, None]
        return x * weights, y * weights, column_scales(widths * weights)

    def _reseeded(self, matrices: Floats | None, rows: Ints) -> Floats:
        window, modes = self._coverage.window, self._modes
        seeded = np.zeros((modes, window.y.shape[1], self._columns))
        idle, missed = np.arange(modes), rows
        if matrices is not None:
            seeded = matrices.copy()
            labels, misfits = self._coverage.nearest(matrices, rows)
            support = np.bincount(labels[misfits <= 1], minlength=modes)
            idle = np.flatnonzero(support < 2 * self._columns)
            if not len(idle):
                idle = self._random.permutation(modes)[: self._random.integers(1, modes + 1)]
            missed = rows[misfits > 1] if (misfits > 1).any() else rows
        # Neighbours share a mode where modes dwell, and are a random draw where they do not.
        length = min(self._columns + 1, len(window))
        starts = np.minimum(self._random.choice(missed, len(idle)), len(window) - length)
        x, y, _ = self._weighted((starts[:, None] + np.arange(length)).ravel())
        seeded[idle] = 0
        return _refitted(seeded, x, y, np.repeat(idle, length), np.ones(len(x)))

    def _regress(self, matrices: Floats, rows: Ints, effort: Effort) -> Floats:
        x, y, units = self._weighted(rows)
        y, matrices = y / units, matrices / units[:, None]
        x_rows, y_rows, floor = x.T.copy(), y.T.copy(), y.shape[1]
        previous = np.inf
        for _ in range(_MAX_ITERATIONS):
            if not effort.seconds_left:
                break
            residuals = matrices @ x_rows
            residuals -= y_rows
            energies = np.einsum("mds,mds->ms", residuals, residuals)
            labels, energy = energies.argmin(axis=0), energies.min(axis=0)
            logs = np.log(energy + floor)
            loss = logs.sum() / len(logs)
            if not loss < previous - 1e-3:
                break
            previous = loss
            typical = np.exp(np.bincount(labels, logs) / np.maximum(np.bincount(labels), 1))[labels]
            matrices = _refitted(matrices, x, y, labels, typical / (energy + typical))
        return matrices * units[:, None]


def _refitted(matrices: Floats, x: Floats, y: Floats, labels: Ints, weights: Floats) -> Floats:
    """Return each mode's weighted least-squares fit. A mode with no samples keeps its matrix."""
    modes, outputs, columns = matrices.shape
    grams, moments = np.zeros((modes, columns, columns)), np.zeros((modes, columns, outputs))
    for mode in range(modes):
        own = (labels == mode).nonzero()[0]
        rows = x.take(own, axis=0)
        weighted = rows.T * weights[own]
        grams[mode], moments[mode] = weighted @ rows, weighted @ y.take(own, axis=0)
    diagonals = np.einsum("mcc->mc", grams)
    is_fitted = diagonals.any(axis=1)[:, None, None]
    diagonals *= 1 + _RIDGE
    diagonals[diagonals < 1e-250] = 1.0
    fitted = np.linalg.solve(grams, moments).transpose(0, 2, 1)
    return np.ascontiguousarray(np.where(is_fitted, fitted, matrices))
