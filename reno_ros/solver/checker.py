"""Re-checks a certificate. It imports nothing from the search, so a bug there cannot hide here."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Bools, Floats
from reno_ros.errors import RenoError

FORMAT = "reno_ros.solver_certificate"
MAX_TREE_NODES = 2_000_000
MAX_TREE_DEPTH = 20_000
_LARGEST_WHOLE = 2**53
# Residuals that are held at once, so that they stay in the processor's cache.
_CHUNK_VALUES = 2**16

# (first sample, last sample, mode), where mode −1 leaves the sample out.
_Assumption = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Conditions:
    """What a certificate is about: the tube `eps·‖x‖∞ + tau[i]`, and the limits on a fit."""

    modes: int
    eps: float
    tau: Floats
    gamma: float
    outliers: int
    dwell: int

    @classmethod
    def read(cls, certificate: Any) -> "Conditions":
        """Return the conditions that a certificate states."""
        stated = _field(certificate, "conditions", dict)
        eps, tau, gamma = (
            _numbers(stated.get(name), name, axes)
            for name, axes in (("eps", 0), ("tau", 1), ("gamma", 0))
        )
        if not tau.size or min(eps, tau.min(), gamma) < 0:
            raise RenoError("the certificate's eps, tau and gamma must not be empty or negative")
        modes, outliers, dwell = (
            _whole(stated.get(name), name, low)
            for name, low in (("modes", 1), ("outliers", 0), ("dwell", 1))
        )
        return cls(modes, float(eps), tau, float(gamma), outliers, dwell)

    def claim(self, verdict: str) -> str:
        """Put the verdict into words, with everything that it is conditional on."""
        low, high = self.tau.min(), self.tau.max()
        tau = f"{low:.4g}" if low == high else f"({low:.4g} to {high:.4g}, by output)"
        subject = f"{self.modes} mode{'s' * (self.modes > 1)} with entries within ±{self.gamma:g}"
        samples = f"all but {self.outliers} of the samples" if self.outliers else "every sample"
        dwell = f", with each mode held for {self.dwell} samples or more" * (self.dwell > 1)
        lead = "yes: a model of" if verdict == "yes" else "no: no model of"
        return f"{lead} {subject} fits {samples} within {self.eps:g}·‖x‖∞ + {tau}{dwell}"


def verify(certificate: Any, x: ArrayLike | None = None, y: ArrayLike | None = None) -> str:
    """Check a parsed certificate file, and return what it shows. Raise `RenoError` if it fails.

    A "yes" needs the data. A "no" stands alone; given data, its witnesses must be rows of it.
    """
    if _field(certificate, "format", str) != FORMAT:
        raise RenoError(f"the certificate's format is not {FORMAT}")
    if _whole(certificate.get("version"), "version", 0) != 1:
        raise RenoError(f"certificate version {certificate['version']} is unknown; expected 1")
    verdict = _field(certificate, "verdict", str)
    if verdict not in ("yes", "no"):
        raise RenoError('the certificate\'s verdict must be "yes" or "no"')
    if x is None or y is None:
        if verdict == "yes":
            raise RenoError('a "yes" can only be checked against data: name the samples')
        claim = check_no(certificate).claim(verdict)
        return f"{claim}, in any data that holds its witnesses (not compared with data)"
    check = check_yes if verdict == "yes" else check_no
    return check(certificate, x, y).claim(verdict)


def missed_samples(
    x: ArrayLike, y: ArrayLike, matrices: ArrayLike, tau: ArrayLike, eps: float = 0.0
) -> Bools:
    """Mark each sample t that has no mode j with |y[t] − A[j] x[t]| ≤ eps·‖x[t]‖∞ + tau."""
    return np.count_nonzero(_fits(x, y, matrices, tau, eps), axis=0) == 0


def check_yes(certificate: Any, x: ArrayLike, y: ArrayLike) -> Conditions:
    """Check that the certificate's matrices fit the data, under all its conditions."""
    conditions = Conditions.read(certificate)
    matrices = _numbers(certificate.get("matrices"), "matrices", 3)
    if len(matrices) > conditions.modes:
        raise RenoError(f"there are {len(matrices)} matrices for {conditions.modes} modes")
    if (np.abs(matrices) > conditions.gamma).any():
        raise RenoError(f"a matrix entry exceeds gamma = {conditions.gamma:g}")
    fits = _fits(x, y, matrices, conditions.tau, conditions.eps)
    if not fits.size:
        raise RenoError("there are no samples or no matrices to check")
    missed = np.flatnonzero(~fits.any(axis=0))
    if len(missed) > conditions.outliers:
        raise RenoError(
            f"{len(missed)} samples fit no mode, the first being sample {missed[0]}; "
            f"the certificate allows {conditions.outliers}"
        )
    if conditions.dwell > 1 and _fewest_misses(fits, conditions.dwell) > conditions.outliers:
        raise RenoError(f"the samples do not fit if each mode lasts {conditions.dwell} samples")
    return conditions


def check_no(
    certificate: Any, x: ArrayLike | None = None, y: ArrayLike | None = None
) -> Conditions:
    """Check a refutation: each split covers every case, and each leaf is impossible."""
    conditions = Conditions.read(certificate)
    witnesses = _Witnesses(_field(certificate, "witnesses", dict), conditions)
    if x is not None and y is not None:
        witnesses.compare(*_data(x, y))
    nodes = _field(certificate, "tree", list)
    if len(nodes) > MAX_TREE_NODES:
        raise RenoError(f"the tree has over {MAX_TREE_NODES:,} nodes")
    path: list[_Assumption] = []
    pending: list[Iterator[_Assumption]] = []
    for position, node in enumerate(nodes):
        try:
            if position and not pending:
                raise RenoError("it comes after the tree's last leaf")
            if len(path) > MAX_TREE_DEPTH:
                raise RenoError(f"it is over {MAX_TREE_DEPTH:,} splits deep")
            if isinstance(node, dict) and "split" in node:
                pending.append(iter(_cases(node, path, conditions)))
                path.append(next(pending[-1]))
                continue
            _check_leaf(node, path, witnesses, conditions)
        except RenoError as error:
            raise RenoError(f"node {position} of the refutation fails: {error}") from None
        while pending:
            path.pop()
            if case := next(pending[-1], None):
                path.append(case)
                break
            pending.pop()
    if pending or not nodes:
        raise RenoError("the refutation ends before every case is covered")
    return conditions


class _Witnesses:
    """The samples that a refutation carries."""

    def __init__(self, stated: dict[str, Any], conditions: Conditions) -> None:
        numbers = [_whole(number, "witness", 0) for number in _field(stated, "samples", list)]
        self.rows = {number: row for row, number in enumerate(numbers)}
        self.x, self.y = (_numbers(stated.get(name), f"witness {name}", 2) for name in "xy")
        if not len(self.rows) == len(numbers) == len(self.x) == len(self.y) or not self.x.size:
            raise RenoError("each witness needs its own number, one row of x and one row of y")
        if self.y.shape[1] != len(conditions.tau):
            raise RenoError("the certificate needs one tau for each y column")
        self.widths = conditions.eps * np.abs(self.x).max(axis=1)[:, None] + conditions.tau

    def compare(self, x: Floats, y: Floats) -> None:
        for number, row in self.rows.items():
            pairs = ((x, self.x), (y, self.y))
            if number >= len(x) or not all(np.array_equal(a[number], b[row]) for a, b in pairs):
                raise RenoError(f"witness {number} is not sample {number} of the data")


def _cases(node: dict[str, Any], path: list[_Assumption], limits: Conditions) -> list[_Assumption]:
    """Return what each child of a split assumes, if no possibility is missing."""
    sample = _whole(node["split"], "split", 0)
    # A run that lasts `dwell` samples reaches this far to one side of any of its samples.
    reach = 0 if limits.outliers else limits.dwell // 2
    spans = {"at": (0, 0), "before": (-reach, 0), "after": (0, reach)}
    choices = _field(node, "choices", list)
    for choice in choices:
        if not isinstance(choice, list) or len(choice) != 2 or choice[0] not in tuple(spans):
            raise RenoError('a choice must be ["at", "before" or "after", a mode]')
        _whole(choice[1], "mode", -1, limits.modes - 1)
    if any(mode == -1 and first == sample for first, _, mode in path):
        raise RenoError(f"sample {sample} is already left out")
    used = {mode for *_, mode in path if mode >= 0}
    for side in ("before", "after"):
        covered = {mode for where, mode in choices if where in ("at", side)}
        # Modes that the path has not used are interchangeable, so one stands for all.
        lacks_unused = len(used) < limits.modes and not covered - used - {-1}
        if not covered >= used or lacks_unused or (limits.outliers and -1 not in covered):
            raise RenoError(f"the choices for sample {sample} leave out a case")
    return [(sample + spans[side][0], sample + spans[side][1], mode) for side, mode in choices]


def _check_leaf(
    node: Any, path: list[_Assumption], witnesses: _Witnesses, limits: Conditions
) -> None:
    if isinstance(node, dict) and "breaks" in node:
        if node["breaks"] == "outliers":
            is_broken = sum(mode == -1 for *_, mode in path) > limits.outliers
        else:
            is_broken = node["breaks"] == "dwell" and _switches_too_fast(path, limits.dwell)
        if not is_broken:
            raise RenoError("its choices do not break the condition that it names")
        return
    samples = [_whole(sample, "sample", 0) for sample in _field(node, "samples", list)]
    mode = _whole(node.get("mode"), "mode", 0, limits.modes - 1)
    output = _whole(node.get("output"), "output", 0, len(limits.tau) - 1)
    weights = _numbers(node.get("farkas"), "Farkas vector", 1)
    if len(weights) != len(samples):
        raise RenoError("it needs one weight for each sample")
    spans = [(first, last) for first, last, assumed in path if assumed == mode]
    for sample in samples:
        if sample not in witnesses.rows or not any(a <= sample <= b for a, b in spans):
            raise RenoError(f"sample {sample} is not a witness that the path puts in mode {mode}")
    rows = [witnesses.rows[sample] for sample in samples]
    x, y, sizes = witnesses.x[rows], witnesses.y[rows, output], np.abs(weights)
    # Any row a that fits has |λᵀy| ≤ |λᵀXa| + Σ|λₜ|wₜ ≤ γ‖Xᵀλ‖₁ + Σ|λₜ|wₜ.
    with np.errstate(all="ignore"):
        allowed = limits.gamma * np.abs(weights @ x).sum() + sizes @ witnesses.widths[rows, output]
        magnitude = allowed + sizes @ (np.abs(y) + limits.gamma * np.abs(x).sum(axis=1))
        terms = len(rows) + x.shape[1] + 4
        underflow = np.finfo(float).tiny * (1 + limits.gamma) * (1 + sizes.sum())
        rounding = terms * (np.finfo(float).eps / 2 * magnitude + underflow)
        if not abs(weights @ y) - allowed > rounding:
            raise RenoError("its Farkas vector does not show a contradiction")


def _switches_too_fast(path: list[_Assumption], dwell: int) -> bool:
    """Place each switch as late as it can be, from the end, and see if one has no room."""
    spans = sorted(((last, first, mode) for first, last, mode in path if mode >= 0), reverse=True)
    current, start = None, float("inf")
    for last, first, mode in spans:
        if current is not None and mode != current:
            if start <= last:
                return True
            start -= dwell
        current, start = mode, min(start, first)
    return False


def _fewest_misses(fits: Bools, dwell: int) -> float:
    """Return the fewest misses of a mode sequence whose inner runs last `dwell` samples."""
    count = fits.shape[1]
    misses = np.zeros((len(fits), count + 1))
    np.cumsum(~fits, axis=1, out=misses[:, 1:])
    # whole[t] covers samples [0, t) with finished runs. It is filled `dwell` entries at a time.
    whole = misses.min(axis=0)
    entry = np.zeros((len(fits), 1))
    for start in range(dwell, count + 1, dwell):
        stop = min(start + dwell, count + 1)
        begins = slice(start - dwell, stop - dwell)
        entry = np.minimum(
            entry[:, -1:], np.minimum.accumulate(whole[begins] - misses[:, begins], 1)
        )
        whole[start:stop] = (entry + misses[:, start:stop]).min(axis=0)
    return float((whole + misses[:, -1:] - misses).min())


def _fits(x: ArrayLike, y: ArrayLike, matrices: ArrayLike, tau: ArrayLike, eps: float) -> Bools:
    """Return whether each mode fits each sample, as (modes, samples)."""
    regressors, outputs = _data(x, y)
    maps, taus = _numbers(matrices, "matrices", 3), _numbers(np.ravel(tau), "tau", 1)
    shape = (outputs.shape[1], regressors.shape[1])
    if maps.shape[1:] != shape or len(taus) not in (1, shape[0]) or not maps.size:
        raise RenoError(
            f"the data has {shape[0]} y columns and {shape[1]} x columns, but the matrices have "
            f"shape {maps.shape} and tau has {len(taus)} values"
        )
    fits = np.empty((len(maps), len(outputs)), bool)
    step = max(_CHUNK_VALUES // sum(shape), 64)
    for start in range(0, len(outputs), step):
        rows = slice(start, start + step)
        columns, targets = regressors[rows].T.copy(), outputs[rows].T.copy()
        widths = eps * np.abs(columns).max(axis=0) + taus[:, None]
        for mode, matrix in enumerate(maps):
            residuals = matrix @ columns
            residuals -= targets
            fits[mode, rows] = (np.abs(residuals, out=residuals) <= widths).all(axis=0)
    return fits


def _data(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    regressors, outputs = _numbers(x, "x", 1, 2), _numbers(y, "y", 1, 2)
    if len(regressors) != len(outputs):
        raise RenoError(f"x has {len(regressors)} rows, but y has {len(outputs)}")
    first, second = (part[:, None] if part.ndim == 1 else part for part in (regressors, outputs))
    return first, second


def _field(holder: Any, name: str, kind: type) -> Any:
    if not isinstance(holder, dict) or not isinstance(holder.get(name), kind):
        raise RenoError(f"the certificate needs a field {name!r} of type {kind.__name__}")
    return holder[name]


def _whole(value: Any, name: str, low: int, high: int = _LARGEST_WHOLE) -> int:
    if type(value) is not int or not low <= value <= high:
        raise RenoError(f"the certificate's {name} must be a whole number from {low} to {high}")
    return value


def _numbers(values: Any, name: str, *axes: int) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "iuf" or array.ndim not in axes or not np.isfinite(array).all():
        raise RenoError(f"{name} must be finite numbers in a {axes[-1]}-dimensional array")
    return array.astype(np.float64, copy=False)
