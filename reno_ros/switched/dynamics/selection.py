"""Fits matrices and a guard to a labelling, and chooses among such fits by their rollouts."""

import math
from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.switched.dynamics.gains import scales
from reno_ros.switched.dynamics.guard import fit_guard
from reno_ros.switched.dynamics.holdout import (
    TEST,
    TRAINING,
    VALIDATION,
    Holdout,
    deal_parts,
)
from reno_ros.switched.dynamics.matrices import ONE_LINEAR_MODEL, UNSHRUNK, ModeFits, Shrinkage
from reno_ros.switched.regression import Regression

# Where gains are not real, in order of preference. The more a fit is shrunk, the less it depends
# on channels that only moved together by chance, and the better it bears a joint that slips.
SHRINKAGES = (
    *(Shrinkage(to_pooled, to_rest) for to_rest in (0.1, 0.01) for to_pooled in (math.inf, 0.1)),
    ONE_LINEAR_MODEL,
    *map(Shrinkage, (1e-1, 1e-3)),
)
# A smaller gain on the validation part often turns into a loss on later data.
REAL_GAIN = 1.15


@dataclass(frozen=True)
class DynamicsFit:
    """The choice for one labelling, and its error on the validation part."""

    labels: Ints
    fits: ModeFits
    shrinkage: Shrinkage
    guard: Floats
    error: float
    has_real_gains: bool

    @property
    def dynamics(self) -> Floats:
        """Its matrices, fitted to all but the test part."""
        return self.fits.dynamics(self.fits.moments(), self.shrinkage)


class DynamicsFitter:
    """Deals the pairs to parts once, so that every labelling is judged on the same rollouts."""

    def __init__(self, regression: Regression, contacts: Ints, dt: float, horizon: int) -> None:
        self.regression, self._dt = regression, dt
        self.parts = deal_parts(len(contacts), horizon)
        # A contact that has only just appeared has no steps to spare.
        trained = np.bincount(contacts, self.parts == TRAINING)
        is_rare = (trained < 2 * len(regression.gram)) & (trained < trained.max())
        self.parts[is_rare[contacts]] = TRAINING
        self.validation, self.test = (
            Holdout(regression.pairs, self.parts == part, horizon, regression.standardiser.spread)
            for part in (VALIDATION, TEST)
        )

    def fit(self, labels: Ints, modes: int) -> DynamicsFit:
        """Choose the time scale and the shrinkage. Real gains are never shrunk."""
        fits, are_real = scales(self.regression, labels, modes, self.parts != TEST, self._dt)
        guard = fit_guard(self.regression, labels, modes, self.parts == TRAINING)

        def option(
            fit: ModeFits, moments: tuple[Floats, Floats], shrinkage: Shrinkage
        ) -> DynamicsFit:
            error = self.validation.error(fit.dynamics(moments, shrinkage), guard)
            return DynamicsFit(labels, fit, shrinkage, guard, error, are_real)

        trained = {fit: fit.moments(self.parts == TRAINING) for fit in fits}
        options = [option(fit, trained[fit], UNSHRUNK) for fit in fits]
        if not are_real:
            own = dict.fromkeys([fits[0], _first_good(options).fits])
            options[:0] = [
                option(fit, trained[fit], shrinkage) for shrinkage in SHRINKAGES for fit in own
            ]
        return _first_good(options)

    def promise(self, labels: Ints, modes: int, like: DynamicsFit) -> float:
        """Return the error of another labelling at one fit's scale, which is quick to find."""
        training = self.parts == TRAINING
        fits = ModeFits(self.regression, labels, modes, like.fits.stride, training)
        guard = fit_guard(self.regression, labels, modes, training)
        return self.validation.error(fits.dynamics(fits.moments(), like.shrinkage), guard)


def _first_good(options: list[DynamicsFit]) -> DynamicsFit:
    good_enough = REAL_GAIN * min(option.error for option in options)
    return next(option for option in options if option.error <= good_enough)
