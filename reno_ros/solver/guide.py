"""What a tree takes from a proposal: where to start, what a repair costs, and its first choices."""

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.solver.centres.whitening import column_scales, sample_weights
from reno_ros.solver.coverage import Coverage
from reno_ros.solver.problem import LEFT_OUT
from reno_ros.solver.window import evenly_spaced

# Samples for each regressor that pin a mode, so that a stranger is refuted at once, not absorbed.
_SEATS_PER_COLUMN = 2
# Samples for each regressor and mode that are looked at to choose seats and metrics.
_SURVEYED_PER_COLUMN = 20
# Stops a repair from running far along directions that the mode's samples hardly excite.
_METRIC_RIDGE = 1e-4


class Survey:
    """The proposal's view of evenly spaced samples of the window."""

    def __init__(self, coverage: Coverage, matrices: Floats) -> None:
        window = coverage.window
        modes, _, columns = matrices.shape
        self._rows = evenly_spaced(np.arange(len(window)), _SURVEYED_PER_COLUMN * modes * columns)
        self._misfits = coverage.misfits(matrices, self._rows)
        x = window.x[self._rows]
        self._weighted = x * sample_weights(coverage.tube.widths(x))[:, None]
        self._hints = window.hints[self._rows]

    def seats(self, mode: int, limit: float) -> Ints:
        """Return evenly spaced rows that only this mode explains, with a misfit up to `limit`."""
        is_only = (self._misfits[:, mode] <= limit) & ((self._misfits <= 1).sum(axis=1) == 1)
        rows = self._rows[is_only & (self._hints != LEFT_OUT)]
        return evenly_spaced(rows, _SEATS_PER_COLUMN * self._weighted.shape[1])

    def metric(self, mode: int) -> Floats:
        """Return W with ‖W⁻¹δ‖² the mean square by which δ moves the mode's predictions."""
        scales = column_scales(self._weighted)
        is_own = (self._misfits.argmin(axis=1) == mode) & (self._misfits[:, mode] <= 1)
        own = self._weighted[is_own] / scales
        strengths, directions = np.linalg.eigh(own.T @ own / max(len(own), 1))
        ridge = _METRIC_RIDGE * (strengths.mean() or 1.0)
        return directions / np.sqrt(strengths + ridge) / scales[:, None]
