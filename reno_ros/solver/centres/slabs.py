"""One mode's polyhedron, and the two checks that every numerical answer must pass."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.kernels import ROUNDING, kernel

# Shares of the gap between the "no" tube (0) and the "yes" tube (1). A solver aims at the first
# and its point is accepted up to the second, so a rough answer is enough either way.
TARGET_SHARE = 0.2
ACCEPTED_SHARE = 0.75
# The aim of a second try. Where γ is large, rounding eats the margin of a Farkas vector for the
# first aim; at this one there is either a point, or a vector with more margin.
WIDE_TARGET_SHARE = 0.65


class Empty(NamedTuple):
    """A checked Farkas vector for one output, with a weight for each of the mode's samples."""

    output: int
    weights: Floats


@dataclass(eq=False, slots=True)
class Slabs:
    """{A : |y[t, i] − A[i] x[t]| ≤ inner[t, i], |A| ≤ gamma}, a product of one polytope an output.

    x is (n, p). y, inner and gap are (n, d), and inner + gap is the "yes" tube.
    """

    x: Floats
    y: Floats
    inner: Floats
    gap: Floats
    gamma: float

    def share(self, output: int, point: Floats) -> float:
        """Return the share of the gap that a matrix row needs to hold every sample."""
        return needed_share(self.x, self.y, self.inner, self.gap, output, point)

    def accepted(self, output: int, point: Floats, share: float = ACCEPTED_SHARE) -> Floats | None:
        """Return the point, moved into the box, if it then lies well inside the "yes" tubes."""
        boxed = np.minimum(np.maximum(point, -self.gamma), self.gamma)
        return boxed if self.share(output, boxed) <= share else None

    def refuted(self, output: int, weights: Floats) -> Empty | None:
        """Return the proof, if `weights` is a Farkas vector for this output."""
        holds = is_farkas(self.x, self.y, self.inner, self.gamma, output, weights)
        return Empty(output, weights) if holds else None


@kernel
def needed_share(
    x: Floats, y: Floats, inner: Floats, gap: Floats, output: int, point: Floats
) -> float:
    """Return max over t of (|residual| − inner) ÷ gap, or 0 if that is negative."""
    worst = 0.0
    rounding = 2 * ROUNDING * (x.shape[1] + 2)
    for sample in range(len(x)):
        predicted, magnitude = 0.0, 0.0
        for column in range(x.shape[1]):
            predicted += point[column] * x[sample, column]
            magnitude += abs(point[column] * x[sample, column])
        excess = abs(y[sample, output] - predicted) + rounding * magnitude - inner[sample, output]
        if excess != excess:
            return np.inf
        if excess > worst * gap[sample, output]:
            worst = excess / gap[sample, output]
    return worst


@kernel
def is_farkas(
    x: Floats, y: Floats, inner: Floats, gamma: float, output: int, weights: Floats
) -> bool:
    """Test |yᵀλ| > γ‖Xᵀλ‖₁ + Σ|λₜ|wₜ, with room for this sum's rounding and the checker's."""
    target, allowed, magnitude, terms = 0.0, 0.0, 0.0, x.shape[1] + 4
    for sample in range(len(x)):
        target += weights[sample] * y[sample, output]
        allowed += abs(weights[sample]) * inner[sample, output]
        magnitude += abs(weights[sample] * y[sample, output])
        terms += weights[sample] != 0
    for column in range(x.shape[1]):
        combined = 0.0
        for sample in range(len(x)):
            combined += weights[sample] * x[sample, column]
            magnitude += gamma * abs(weights[sample] * x[sample, column])
        allowed += gamma * abs(combined)
    return abs(target) - allowed > 2 * ROUNDING * terms * (magnitude + allowed)
