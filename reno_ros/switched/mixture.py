"""Fits the mode filter to pairs by expectation–maximisation."""

from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.filter import NOWHERE, ModeFilter
from reno_ros.switched.regression import Regression, inverse
from reno_ros.switched.sums import column_moments, fit_modes, trusted_sums

# The fit has settled when an iteration adds less than this to the log-likelihood of a pair.
_SETTLED = 1e-3


@dataclass(frozen=True)
class Recipe:
    """The filter's fixed constants. Floors are added to variances, as shares of a channel's own.

    With `shares_noise`, all modes have one noise scale, and its floor is relative to the one-mode
    residual. Otherwise each has its own, with a floor relative to the change itself.
    Where `state_floor` and `input_floor` are 0, the place of a step is no evidence.
    """

    noise_tails: float
    noise_weight: float
    noise_floor: float
    shares_noise: bool
    state_tails: float
    input_tails: float
    state_floor: float
    input_floor: float
    stay: float
    guard_weight: float
    ridge: float


# For data in which modes differ plainly in their dynamics, as in simulation.
SHARP = Recipe(
    noise_tails=8.0,
    noise_weight=1.0,
    noise_floor=1e-3,
    shares_noise=False,
    state_tails=1.0,
    input_tails=1.0,
    state_floor=0.0,
    input_floor=0.0,
    stay=0.98,
    guard_weight=0.6,
    ridge=1e-3,
)
# For noisy data, in which a mode shows mostly in where the robot is and how it moves. A state
# rings after a touch and an input does not, so the input's floor can be far lower.
SOFT = Recipe(
    noise_tails=2.0,
    noise_weight=0.8,
    noise_floor=0.45,
    shares_noise=True,
    state_tails=1.5,
    input_tails=15.0,
    state_floor=0.28,
    input_floor=0.005,
    stay=0.96,
    guard_weight=0.25,
    ridge=0.4,
)


@dataclass(frozen=True, eq=False)
class Mixture:
    """A fitted filter. `shares` (pairs, modes) are the smoothed probabilities.

    `variance` (states,) is the mean square residual, each pair taken in its own mode.
    """

    filter: ModeFilter
    shares: Floats
    likelihood: float
    variance: Floats

    @property
    def modes(self) -> int:
        """The number of modes."""
        return self.filter.modes

    @property
    def labels(self) -> Ints:
        """Each pair's likeliest mode."""
        return self.shares.argmax(axis=1)


class MixtureFitter:
    """Fits mixtures to a regression's pairs, or to those that `keep` marks."""

    def __init__(self, regression: Regression, recipe: Recipe, keep: Bools | None = None) -> None:
        self.regression, self.recipe = regression, recipe
        keep = np.ones(len(regression.pairs), bool) if keep is None else keep
        self.pairs = regression.pairs.where(keep)
        self.regressors, self.residuals = (
            each.compress(keep, axis=0) for each in (regression.regressors, regression.residuals)
        )
        self._places = self.pairs.ends if recipe.state_floor else NOWHERE
        change_variance = regression.change_spread**2
        scale = (
            column_moments(regression.residuals)[1] ** 2 if recipe.shares_noise else change_variance
        )
        # A channel that the model predicts exactly must not be judged by its rounding errors.
        self._noise_floor = recipe.noise_floor * np.maximum(scale, 1e-10 * change_variance)
        is_state = np.arange(self.pairs.points.shape[1]) < self.pairs.states
        self._place_tails = np.where(is_state, recipe.state_tails, recipe.input_tails)
        floors = np.where(is_state, recipe.state_floor, recipe.input_floor)
        self._place_floor = floors * regression.standardiser.spread**2

    def fit(self, shares: Floats, iterations: int) -> Mixture:
        """Improve on a first assignment of the pairs to modes, given as (pairs, modes)."""
        recipe, pairs = self.recipe, self.pairs
        shares, trust = np.ascontiguousarray(shares), np.ones(shares.shape)
        mode_filter, likelihood = None, -np.inf
        for _ in range(iterations):
            mode_filter, corrections, variance = self._maximise(shares, trust, mode_filter)
            predicted = self.regressors @ corrections.reshape(-1, corrections.shape[2]).T
            predicted = predicted.reshape(*shares.shape, pairs.states)
            evidence, trust = mode_filter.weigh(self.residuals, predicted, self._places)
            trust += recipe.noise_tails
            np.divide(recipe.noise_tails + pairs.states, trust, out=trust)
            before = likelihood
            shares, likelihood = mode_filter.smooth(evidence, pairs.starts)
            if abs(likelihood - before) < _SETTLED * len(pairs):
                break
        assert mode_filter is not None
        return Mixture(mode_filter, shares, likelihood, variance)

    def _maximise(
        self, shares: Floats, trust: Floats, last: ModeFilter | None
    ) -> tuple[ModeFilter, Floats, Floats]:
        """`trust` is the weight that heavy tails give a pair: less, the further out it lies."""
        recipe, modes = self.recipe, shares.shape[1]
        corrections, squares, counts = fit_modes(
            self.regressors, self.residuals, shares, trust, recipe.ridge
        )
        centres, spreads = np.zeros((2, modes, len(self._place_tails)))
        for mode in range(modes if recipe.state_floor else 0):
            centres[mode], spreads[mode] = self._place(shares[:, mode].copy(), last, mode)
        variance = squares.sum(axis=0) / counts.sum()
        noise = np.tile(variance, (modes, 1)) if recipe.shares_noise else squares / counts[:, None]
        mode_filter = ModeFilter(
            self.regression.standardiser.to_raw(self.regression.overall + corrections),
            np.sqrt(noise + self._noise_floor),
            centres,
            spreads,
            np.ones(modes, bool),
            recipe.noise_tails,
            recipe.noise_weight,
            recipe.state_tails,
            recipe.input_tails,
            recipe.stay,
            recipe.guard_weight,
        )
        return mode_filter, corrections, variance

    def _place(self, shares: Floats, last: ModeFilter | None, mode: int) -> tuple[Floats, Floats]:
        """Take one step of the Student-t estimates of a mode's centre and spread."""
        tails, start = self._place_tails, self.regression.standardiser.mean
        # With no estimate yet, every pair is trusted alike.
        gains, precisions = np.ones_like(tails), np.zeros_like(tails)
        if last is not None:
            start, gains = last.centres[mode], (tails + 1) / tails
            precisions = inverse(tails * last.spreads[mode] ** 2)
        mass, first, second = gains * trusted_sums(self._places, shares, start, precisions)
        shift = first / (mass + 1e-9)
        scatter = np.maximum(second - mass * shift**2, 0) / (shares.sum() + 1e-9)
        return start + shift, np.sqrt(scatter + self._place_floor) * (self._place_floor > 0)
