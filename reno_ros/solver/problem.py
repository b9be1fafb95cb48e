"""What is asked: the tubes, the bounds, and the checks on a caller's input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError

LEFT_OUT = -1
"""The label of a sample that is in no mode."""

MAX_MODES = 64
MAX_COLUMNS = 512
MAX_SAMPLES = 100_000_000
# Modes × y columns × x columns. The proposal's time and memory grow with it.
MAX_ENTRIES = 50_000
# Squares of products of two such numbers stay finite.
MAX_MAGNITUDE = 1e60


@dataclass(frozen=True, eq=False)
class Tube:
    """The half-width `relative · ‖x‖∞ + absolute[i]` around each output i."""

    relative: float
    absolute: Floats

    def widths(self, x: Floats) -> Floats:
        """Return the half-widths at regressors (samples, p), as (samples, d)."""
        # Transposed, because numpy is slow to reduce along a short last axis.
        sizes = np.abs(x.T, order="C").max(axis=0) if self.relative else np.zeros(len(x))
        return self.relative * sizes[:, None] + self.absolute


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything but the samples. Build it with `Problem.checked`."""

    modes: int
    eps: tuple[float, float]
    tau: Floats
    tau_gap: float
    gamma: float
    dwell: int

    @classmethod
    def checked(
        cls, modes: int, eps: ArrayLike, tau: ArrayLike, tau_gap: float, gamma: float, dwell: int
    ) -> "Problem":
        """Return the problem, or raise a `RenoError` that names the argument at fault."""
        modes = whole_number("modes", modes, 1, MAX_MODES)
        dwell = whole_number("dwell", dwell, 1, MAX_SAMPLES)
        pair, taus = finite_array("eps", eps), finite_array("tau", tau).copy()
        tau_gap, gamma = real_number("tau_gap", tau_gap, 1), real_number("gamma", gamma, 0)
        if pair.shape != (2,) or pair.min() < 0:
            raise RenoError(f"eps must be a pair (eps1, eps2), neither negative, not {eps!r}")
        if taus.ndim > 1 or taus.size == 0 or taus.min() < 0:
            raise RenoError("tau must be one number, or one for each y column, and not negative")
        if gamma == 0:
            raise RenoError("gamma must be above 0")
        has_absolute_gap = tau_gap > 1 and taus.min() > 0
        if pair[0] > pair[1] or (pair[0] == pair[1] and not has_absolute_gap):
            raise RenoError(
                f"eps[0] must be below eps[1], not {pair[0]:g} and {pair[1]:g}: the two tubes "
                "need a gap (they may be equal if tau_gap > 1 and every tau > 0)"
            )
        return cls(modes, (float(pair[0]), float(pair[1])), taus, tau_gap, gamma, dwell)

    def tube(self, share: float, outputs: int) -> Tube:
        """Return the tube `share` of the way from the "no" tube (0) to the "yes" tube (1)."""
        if self.tau.ndim == 1 and len(self.tau) != outputs:
            raise RenoError(f"tau has {len(self.tau)} values, but y has {outputs} columns")
        relative = self.eps[0] + share * (self.eps[1] - self.eps[0])
        return Tube(relative, np.full(outputs, self.tau * (1 + share * (self.tau_gap - 1))))


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` if it is an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise RenoError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        raise RenoError(f"{name} must be at least {low} and at most {high:,}, not {value}")
    return int(value)


def real_number(name: str, value: Any, low: float) -> float:
    """Return `value` if it is one finite number, at least `low`."""
    number = finite_array(name, value)
    if number.ndim or number < low:
        raise RenoError(f"{name} must be one number, at least {low:g}, not {value!r}")
    return float(number)


def finite_array(name: str, values: ArrayLike) -> Floats:
    """Return `values` as the kernels take them, copied only if need be."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise RenoError(f"{name} must be a rectangular array of numbers") from error
    if array.dtype.kind not in "biuf":
        raise RenoError(f"{name} must hold real numbers, not {array.dtype}")
    if array.dtype != np.float64 or not array.flags.carray:
        array = np.array(array, np.float64, order="C")
    # The sum of squares clears nearly every array in one quick pass.
    if not np.vdot(array, array) <= MAX_MAGNITUDE**2 and not np.abs(array).max() <= MAX_MAGNITUDE:
        where = np.argwhere(~(np.abs(np.atleast_1d(array)) <= MAX_MAGNITUDE))[0].tolist()
        value = np.atleast_1d(array)[tuple(where)]
        place = f" at {where}" if array.ndim else ""
        shown = "NaN" if np.isnan(value) else f"{value:g}"
        raise RenoError(f"{name} must be finite and within ±{MAX_MAGNITUDE:g}: {shown}{place}")
    return array


def checked_samples(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """Return x as (samples, p) and y as (samples, d). A vector is taken as one column."""
    regressors, outputs = _table("x", x), _table("y", y)
    if len(regressors) != len(outputs):
        raise RenoError(f"x has {len(regressors)} rows, but y has {len(outputs)}")
    if len(regressors) > MAX_SAMPLES:
        raise RenoError(f"the solver takes up to {MAX_SAMPLES:,} samples, not {len(regressors):,}")
    return regressors, outputs


def _table(name: str, values: ArrayLike) -> Floats:
    table = finite_array(name, values)
    if table.ndim == 1:
        table = table.reshape(len(table), 1)
    if table.ndim != 2 or not 1 <= table.shape[1] <= MAX_COLUMNS:
        raise RenoError(
            f"{name} must have shape (samples, columns) with 1 to {MAX_COLUMNS} columns, "
            f"not {table.shape}"
        )
    return table
