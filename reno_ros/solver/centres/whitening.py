"""Coordinates in which a polytope is round enough for a first-order solver."""

import math
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.centres.slabs import TARGET_SHARE, Empty, Slabs
from reno_ros.solver.kernels import kernel

# Directions weaker than this, against the strongest, are rounding noise.
RANK_TOLERANCE = 1e-12
# A solver's multipliers below this share of the largest belong to slack constraints.
_NEGLIGIBLE_MULTIPLIER = 1e-6
# A narrower tube counts as none, because squares of samples divided by it could overflow.
_NO_WIDTH = 1e-80
# A smaller column, in tube widths, counts as zeros: no allowed γ makes it matter.
_NO_SIZE = 1e-100


class Bounds(NamedTuple):
    """lower ≤ basis · φ ≤ upper for one output, whose matrix row is base + unit · to_raw · φ."""

    output: int
    base: Floats
    unit: float
    lower: Floats
    upper: Floats


@kernel
def column_scales(table: Floats) -> Floats:
    """Return each column's largest magnitude, or 1 for a column of zeros."""
    largest = np.zeros(table.shape[1])
    for row in range(len(table)):
        for column in range(len(largest)):
            largest[column] = max(largest[column], abs(table[row, column]))
    for column in range(len(largest)):
        largest[column] += largest[column] < _NO_SIZE
    return largest


@kernel
def sample_weights(widths: Floats) -> Floats:
    """Return 1 ÷ the geometric mean of each sample's extreme widths, or 0 where one is 0."""
    weights = np.zeros(len(widths))
    for sample in range(len(widths)):
        narrowest, widest = np.inf, 0.0
        for output in range(widths.shape[1]):
            narrowest = min(narrowest, widths[sample, output])
            widest = max(widest, widths[sample, output])
        if narrowest > _NO_WIDTH:
            weights[sample] = 1 / math.sqrt(narrowest * widest)
    return weights


class Whitened:
    """The constraints in units of the gap, on an orthogonal basis that all outputs share.

    With `boxed`, the last p constraints are the bound γ. `metric` (p, p) maps unit vectors to
    equally costly changes of a matrix row; basis direction k then costs 1 ÷ strengths[k].
    """

    def __init__(self, slabs: Slabs, boxed: bool, metric: Floats | None = None) -> None:
        self.slabs, self.boxed = slabs, boxed
        self.weights = sample_weights(slabs.gap)
        weighted = slabs.x * self.weights[:, None]
        self.scales = column_scales(weighted)
        self._scaled = weighted / self.scales
        rows = np.vstack([weighted, np.diag(self.scales)]) if boxed else weighted
        if metric is None or boxed:
            metric = np.diag(1 / self.scales)
        left, strengths, right = np.linalg.svd(rows @ metric, full_matrices=False)
        rank = max(int(np.count_nonzero(strengths > RANK_TOLERANCE * strengths[0])), 1)
        self.strengths = strengths[:rank] if strengths[0] > 0 else np.ones(1)
        size = np.sqrt(len(rows) / rank)
        self.basis = size * left[:, :rank]
        self.to_raw = size * metric @ right[:rank].T / self.strengths

    def bounds(self, output: int, base: Floats, share: float = TARGET_SHARE) -> Bounds:
        """Return one output's target tubes, measured from the matrix row `base`."""
        slabs = self.slabs
        gaps = slabs.gap[:, output] * self.weights
        unit = float(gaps[gaps > 0].min()) if gaps.any() else 1.0
        middle = (slabs.y[:, output] - slabs.x @ base) * self.weights
        reach = slabs.inner[:, output] * self.weights + share * gaps
        if self.boxed:
            middle = np.concatenate([middle, -base * self.scales])
            reach = np.concatenate([reach, slabs.gamma * self.scales])
        return Bounds(output, base, unit, (middle - reach) / unit, (middle + reach) / unit)

    def point(self, bounds: Bounds, coordinates: Floats) -> Floats:
        """Return the matrix row at whitened `coordinates`."""
        return bounds.base + bounds.unit * (self.to_raw @ coordinates)

    def refuted(self, output: int, multipliers: Floats) -> Empty | None:
        """Turn a solver's rough multipliers into a checked Farkas vector, on few samples.

        γ multiplies whatever is left of Xᵀλ, so λ is made orthogonal to the columns of X whose
        bound is slack.
        """
        count = len(self.weights)
        sizes = np.abs(multipliers)
        if not (np.isfinite(sizes).all() and sizes[:count].any()):
            return None
        is_active = sizes > _NEGLIGIBLE_MULTIPLIER * sizes.max()
        free = self._scaled[:, ~is_active[count:]] if self.boxed else self._scaled
        rough = multipliers[:count] / sizes.max()
        order = np.argsort(-sizes[:count], kind="stable")
        active = int(np.count_nonzero(is_active[:count]))
        for kept in sorted({min(self.basis.shape[1] + 1, active), active, count} - {0}):
            support = order[:kept]
            columns, weights = free[support], np.zeros(count)
            weights[support] = rough[support]
            if columns.size:
                along = np.linalg.lstsq(columns, rough[support], rcond=RANK_TOLERANCE)[0]
                weights[support] -= columns @ along
            if empty := self.slabs.refuted(output, weights * self.weights):
                return empty
        return self.slabs.refuted(output, rough * self.weights)
