"""Fits a hidden Markov model of `Regimes` to a motion table, by expectation–maximisation."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, product

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.detection.markov import smoothed
from reno_ros.switched.model.regimes import TAILS, Regimes, Terms
from reno_ros.switched.regression import Standardiser, inverse

# The prior stay in a state, in seconds.
DWELL = 0.25
# Added to the variance of each standardised acceleration: a force under 3% of the usual is no news.
_NOISE_FLOOR = 1e-3
# The smooth model has at most this many products, and one for this many rows.
_MOST_PRODUCTS = 50
_ROWS_A_PRODUCT = 15
# A fit has settled when an iteration adds less than this to the log-likelihood of a row.
SETTLED = 2e-3


def stay_of(step: float) -> float:
    """Return the prior probability that a state outlasts a step of this many seconds."""
    return float(max(np.exp(-step / DWELL), 0.8))


def terms_of(table: Floats, positions: int, targets: int) -> Terms:
    """Standardise a motion table, and choose the products that rigid-body dynamics is made of."""
    points, accelerations = table[:, :-targets], table[:, -targets:]
    scale, middle = Standardiser.of(points), np.median(accelerations, axis=0)
    # The mean size, since impacts would swamp a deviation.
    sizes = np.abs(accelerations - middle).mean(axis=0)
    sizes *= sizes > 1e-9 * scale.spread[positions : positions + targets]
    q, v, u = np.split(1 + np.arange(points.shape[1]), [positions, positions + targets])
    products = [
        *product([0], q, u),
        *((0, *pair) for pair in combinations_with_replacement(q, 2)),
        *((0, *pair) for pair in combinations_with_replacement(v, 2)),
        *((i, i, j) for i, j in product(q, q)),
        *((i, i, j) for i, j in product(q, u)),
        *product([0], q, v),
        *((j, j, i) for i, j in product(q, v)),
    ][: min(_MOST_PRODUCTS, len(table) // _ROWS_A_PRODUCT)]
    mean, scales = np.r_[scale.mean, middle], np.r_[scale.inverse_spread, inverse(sizes)]
    return Terms(mean, scales, v - 1, np.array(products, np.int64).reshape(-1, 3))


@dataclass(frozen=True, eq=False)
class Mixture:
    """`shares` and `evidence` are (rows, states). `likelihood` is the mean over the rows."""

    regimes: Regimes
    shares: Floats
    evidence: Floats
    likelihood: float

    @property
    def labels(self) -> Ints:
        """Each row's likeliest state."""
        return self.shares.argmax(axis=1)


@dataclass(frozen=True, eq=False)
class MixtureFitter:
    """The `regressors` and `targets` of rows that are `step` seconds apart within each run."""

    terms: Terms
    regressors: Floats
    targets: Floats
    starts: Bools
    step: float

    @classmethod
    def of(cls, terms: Terms, table: Floats, starts: Bools, step: float) -> "MixtureFitter":
        """Expand a motion table."""
        return cls(terms, *terms(table), starts, step)

    def __len__(self) -> int:
        return len(self.starts)

    def fit(
        self,
        labels: Ints,
        widths: list[int],
        iterations: int,
        held: int = 1,
        prior: Floats | None = None,
    ) -> Mixture:
        """Improve on the labels, of which a negative one is unknown. They stand for `held` rounds.

        State k uses the first `widths[k]` regressors. `prior` is added to the evidence.
        """
        shares = (labels[:, None] == np.arange(len(widths))).astype(float)
        prior = np.zeros(shares.shape) if prior is None else prior
        data = self.regressors, self.targets, self.starts, stay_of(self.step), self.terms.affine
        weights, whitening, shares, evidence, likelihood = _fitted(
            *data, shares, prior, np.array(widths), iterations, held
        )
        return Mixture(Regimes(weights, whitening), shares, evidence, likelihood)

    def given(self, labels: Ints, widths: list[int], iterations: int = 3) -> Mixture:
        """Fit each state to its own rows, robustly, and leave the labels as they are."""
        return self.fit(labels, widths, iterations, held=iterations + 1)

    def with_finer_floor(self) -> "MixtureFitter":
        """Return the fitter with a hundredth of the floor under its noise."""
        return replace(self, targets=10 * self.targets)

    def single(self, width: int) -> Mixture:
        """Fit one state to all rows."""
        return self.given(np.zeros(len(self), np.int64), [width], 5)


@njit(cache=True, nogil=True)
def _fitted(
    regressors: Floats,
    targets: Floats,
    starts: Bools,
    stay: float,
    affine: int,
    shares: Floats,
    prior: Floats,
    widths: Ints,
    iterations: int,
    held: int,
) -> tuple[Floats, Floats, Floats, Floats, float]:
    (count, states), outputs = shares.shape, len(targets)
    weights, whitening = (
        np.zeros((states, outputs, len(regressors))),
        np.zeros((states, outputs, outputs)),
    )
    trust, evidence, likelihood = np.ones((states, count)), np.empty((count, states)), -np.inf
    for iteration in range(1, iterations + 1):
        for k in range(states):
            own = regressors[: widths[k]]
            fit, whitening[k] = _maximised(own, targets, shares[:, k], trust[k], affine)
            weights[k, :, : widths[k]] = fit
            _weigh((whitening[k] @ fit) @ own, whitening[k] @ targets, trust[k])
            if iteration >= held or iteration == iterations:
                power = (TAILS + outputs) / 2
                size = np.log(np.diag(whitening[k])).sum() - power * np.log(2 * power / TAILS)
                _log_into(trust[k], power, size, evidence[:, k])
        if iteration >= held:
            shares, total = smoothed(evidence + prior, starts, stay)
            before, likelihood = likelihood, total / count
            if abs(likelihood - before) < SETTLED:
                break
    if held > iterations:
        likelihood = (shares * evidence).sum() / max(shares.sum(), 1.0)
    return weights, whitening, shares, evidence, likelihood


@njit(cache=True, fastmath={"reassoc", "contract"})
def _maximised(
    regressors: Floats, targets: Floats, shares: Floats, trust: Floats, affine: int
) -> tuple[Floats, Floats]:
    """Return one state's weighted least squares, and the whitening of what that leaves."""
    width, outputs, rows = len(regressors), len(targets), np.flatnonzero(shares > 1e-2)
    # Picking rows out is slow, and pays only where they are few.
    is_sparse = 3 * len(rows) < 2 * len(shares)
    roots = np.sqrt(shares[rows] * trust[rows]) if is_sparse else np.sqrt(shares * trust)
    both = np.empty((width + outputs, len(roots)))
    for i in range(width + outputs):
        source, weighted = regressors[i] if i < width else targets[i - width], both[i]
        if is_sparse:
            for j in range(len(roots)):
                weighted[j] = source[np.uintp(rows[j])] * roots[j]
        else:
            for j in range(len(roots)):
                weighted[j] = source[j] * roots[j]
    gram, count = both @ both.T, shares.sum()
    for i in range(width):
        # The ridge on the products is a prior that curvature is no larger than the rest.
        gram[i, i] += 1e-5 if i < affine else 0.1
    cross = gram[:width, width:].copy()
    fit: np.ndarray = np.linalg.solve(gram[:width, :width].copy(), cross).T.copy()
    freedom = max(count - width, count / 4) + 1e-2
    noise = (gram[width:, width:] - fit @ cross + 1e-2 * np.eye(outputs)) / freedom
    return fit, np.linalg.inv(np.linalg.cholesky(noise + _NOISE_FLOOR * np.eye(outputs)))


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _weigh(predicted: Floats, targets: Floats, trust: Floats) -> None:
    """Set the weight that heavy tails give each row: less, the further out it lies."""
    trust[:] = TAILS
    for i in range(len(targets)):
        for row in range(len(trust)):
            trust[row] += (targets[i, row] - predicted[i, row]) ** 2
    for row in range(len(trust)):
        trust[row] = (TAILS + len(targets)) / trust[row]


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _log_into(values: Floats, factor: float, offset: float, out: Floats) -> None:
    """Set out = offset + factor · log(values), to 2e-6. numba's own logarithm is not vectorised."""
    bits, logs = values.view(np.int64), np.empty(len(values))
    fractions = (bits & (2**52 - 1) | (1023 << 52)).view(np.float64)
    for i in range(len(values)):
        z = (fractions[i] - 2**0.5) / (fractions[i] + 2**0.5)
        series = 2 * z * (1 + z * z * (1 / 3 + z * z / 5))
        logs[i] = offset + factor * (series + ((bits[i] >> 52) - 1022.5) * np.log(2.0))
    for i in range(len(values)):
        out[i] = logs[i]
