"""The motion at one time scale, which is the same whatever the sensors' rate."""

from functools import cached_property

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.signals.pairs import Pairs
from reno_ros.signals.smoothing import Decimator
from reno_ros.switched.delay import find_delay
from reno_ros.switched.detection.change import Change, find_change
from reno_ros.switched.detection.mixture import Mixture, MixtureFitter, terms_of
from reno_ros.switched.model.motion import Coordinates

# Contacts are looked for in means over these times. The first resolves a robot's quickest touches,
# and the second sees a weak force through a coarse encoder.
FINE_SECONDS = 0.01
SLOW_SECONDS = 0.025
# Their edges are then placed at this scale.
SHARP_SECONDS = 0.002
# A view keeps at least this many rows, however short the log.
_LEAST_ROWS = 150


def stride_of(seconds: float, dt: float, steps: int) -> int:
    """Return how many steps of a log make one row of a view at this time scale."""
    return max(1, min(round(seconds / dt), steps // _LEAST_ROWS))


class Motion:
    """The motion table of some pairs, one row a pair, and any `change` of the robot among them."""

    def __init__(self, pairs: Pairs, coordinates: Coordinates, dt: float) -> None:
        self.pairs, self.coordinates, self.dt = pairs, coordinates, dt
        before, self.inputs = map(
            np.ascontiguousarray, np.split(pairs.points, [pairs.states], axis=1)
        )
        self.table = coordinates.table(
            before, pairs.changes, self.inputs, pairs.starts, np.zeros(pairs.states)
        )
        self.positions, self.targets = len(coordinates.positions), coordinates.targets
        self.change: Change | None = None
        self.driven = np.s_[self.positions + self.targets : -self.targets]


class View:
    """Means over `stride` steps, with the inputs as they were `delay` steps earlier."""

    def __init__(self, motion: Motion, stride: int, delay: float) -> None:
        self.motion, self.delay = motion, delay
        self.slow = Decimator(motion.pairs.starts, stride)
        self.table = self.slow(motion.table)
        if delay:
            self.table[:, motion.driven] = self.slow(motion.inputs, delay)
        if change := motion.change:
            row = int(self.slow.owners[change.row])
            self.table = change.levelled(self.table, row, to_later=2 * row < len(self))
        terms = terms_of(self.table, motion.positions, motion.targets)
        self.fitter = MixtureFitter.of(terms, self.table, self.slow.starts, stride * motion.dt)
        self.affine, self.smooth = terms.affine, terms.width

    def __len__(self) -> int:
        return len(self.table)

    @property
    def starts(self) -> Bools:
        """Whether each row begins a run."""
        return self.slow.starts

    @property
    def positions(self) -> Floats:
        """The standardised positions, as (rows, positions)."""
        return self.fitter.regressors[1 : 1 + self.motion.positions].T

    @cached_property
    def one_affine(self) -> Mixture:
        """One affine model of all rows."""
        return self.fitter.single(self.affine)

    @cached_property
    def one_smooth(self) -> Mixture:
        """One smooth model of all rows."""
        return self.fitter.single(self.smooth)

    @cached_property
    def one_change(self) -> Mixture:
        """Two smooth models of which one replaces the other for good, as with a new payload."""
        rows, fitter = np.arange(len(self)), self.fitter
        ends = np.where(rows < len(self) // 6, 0, np.where(rows >= len(self) * 2 // 3, 1, -1))
        leads = np.cumsum(fitter.given(ends, [self.affine] * 2).evidence @ [1, -1])
        return fitter.given((rows > leads.argmax()).astype(np.int64), [self.smooth] * 2)

    def residuals(self, mixture: Mixture) -> Floats:
        """Return what each of a mixture's states leaves unexplained, as (states, targets, rows)."""
        return mixture.regimes.residuals(self.fitter.regressors, self.fitter.targets)

    def delayed(self, fit: Mixture, state: int = 0) -> "View":
        """Return the view at the delay that best explains the rows that fit one state well."""
        fitter, motion = self.fitter, self.motion
        whitened = fit.regimes.whitening[state] @ self.residuals(fit)[state]
        weights = fit.shares[:, state] / (1 + (whitened**2).mean(axis=0)) + 1e-12
        is_input = np.isin(np.arange(self.smooth), np.arange(1 + motion.driven.start, self.affine))
        products = fitter.terms.products
        is_input[self.smooth - len(products) :] = is_input[products].any(axis=1)
        others = fitter.regressors[~is_input].T
        delay = find_delay(
            lambda delay: self.slow(motion.inputs, delay),
            others,
            fitter.targets.T,
            weights,
            motion.dt,
        )
        return self if delay == self.delay else View(motion, self.slow.stride, delay)


def fine_view(motion: Motion) -> View:
    """Return the view at the finer scale, with the inputs' delay and any change found."""
    view = View(motion, stride_of(FINE_SECONDS, motion.dt, len(motion.table)), 0.0)
    view = view.delayed(view.one_affine)
    if change := find_change(view.fitter):
        motion.change = change._replace(row=int(view.slow.centres[change.row]))
        view = View(motion, view.slow.stride, view.delay)
    return view.delayed(view.one_smooth)


def sharp_view(fine: View, delay: float) -> View:
    """Return the view at which the edges of contacts are placed."""
    return View(
        fine.motion, stride_of(SHARP_SECONDS, fine.motion.dt, len(fine.motion.table)), delay
    )


def slow_view(fine: View) -> View:
    """Return the view at the slower scale."""
    motion = fine.motion
    stride = stride_of(SLOW_SECONDS, motion.dt, len(motion.table))
    return View(motion, max(stride, 2 * fine.slow.stride), fine.delay)
