"""The touches of a run, and the surfaces that they lie on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.conditioning import Conditioner
from reno_ros.body.fitting import skim_stride
from reno_ros.body.observer import BodyObserver
from reno_ros.body.readings import AT_TIP, TipReadings
from reno_ros.body.rigid_body import GRAVITY
from reno_ros.body.surface import Surface, Touches
from reno_ros.body.surface_fitting import SurfaceFinder
from reno_ros.body.survey import is_held_out
from reno_ros.signals.steps import Steps

# A touch is cut into pieces of this many seconds, since it may slide from one surface to another.
_PIECE_SECONDS = 0.5
# The filter mixes a touch's ends with free motion, so this many times its delay is left out there.
_ENDS = 2.5
# The tolerance is this many deviations of the force, and at least this share of the usual touch.
_DEVIATIONS, _SHARE = 4.0, 0.1


@dataclass(frozen=True, eq=False)
class Skim:
    """A body's `readings` at some `rows` of a run's steps."""

    body: CalibratedBody
    rows: Ints
    spacing: float
    readings: TipReadings
    upward: Floats

    @classmethod
    def of(cls, body: CalibratedBody, steps: Steps) -> "Skim":
        """Read the steps."""
        dt = body.sensing.timing.dt
        motion, stride = Conditioner(body.layout, body.sensing)(steps), skim_stride(dt)
        readings, rows = BodyObserver(body).skim(motion, stride), np.arange(0, len(steps), stride)
        return cls(body, rows, stride * dt, readings, motion.upward[rows])

    @property
    def carried(self) -> float | None:
        """The kilograms that the feet carry on average, or None unless they carry it all."""
        body, found = self.body, self.readings
        if not (body.robot.has_all_legs and body.calibrations and found.sound.any()):
            return None
        feet = found.forces[:, [limb.is_leg for limb in body.robot.limbs]].sum(axis=1)
        return float((feet * self.upward).sum(axis=1)[found.sound].mean() / GRAVITY)

    def touches(self, tip: int, is_fitted: bool = False) -> Touches:
        """Return the rows in which a tip alone presses: all, or only those that a fit may see."""
        found = self.readings
        inner = self._inside(found.contacts[:, tip] & (found.places[:, tip] == AT_TIP))
        if is_fitted:
            inner &= ~is_held_out(self.rows, self.body.sensing.timing.dt)
        rows = np.flatnonzero(inner)
        is_first = np.diff(rows, prepend=-2) > 1
        ages = rows - np.maximum.accumulate(rows * is_first)
        pieces = np.cumsum(ages % max(round(_PIECE_SECONDS / self.spacing), 1) == 0)
        own = found.poses[rows, tip, :3, 3], found.velocities[rows, tip], found.forces[rows, tip]
        return Touches(*own, pieces)

    def surfaces(self, known: Sequence[Surface], tolerances: Sequence[float]) -> list[Surface]:
        """Propose each tip's surfaces. Those of `known` keep their places in the list."""
        body, found, listed = self.body, self.readings, list(known)
        # A plane stays put in the root's frame only if the root does.
        for tip, limb in enumerate(() if body.robot.is_floating else body.robot.limbs):
            touches, free = self.touches(tip, True), self._inside(~found.contacts[:, tip])
            tolerance = (
                tolerances[tip % len(tolerances)] if tolerances else self._tolerance(tip, touches)
            )
            finder = SurfaceFinder(
                limb, touches, found.poses[free, tip, :3, 3], self.spacing, tolerance
            )
            places = [number for number, each in enumerate(known) if each.tip == limb.tip]
            own = finder.surfaces([known[number] for number in places])
            for number, surface in zip(places, own, strict=False):
                listed[number] = surface
            listed += own[len(places) :]
        return listed

    def _tolerance(self, tip: int, touches: Touches) -> float:
        if not len(touches.forces):
            return 0.0
        variances = np.linalg.eigvalsh(self.readings.covariances[::10, tip])[:, 1]
        usual = np.median(np.linalg.norm(touches.forces, axis=1))
        return float(max(_DEVIATIONS * np.sqrt(np.median(variances)), _SHARE * usual))

    def _inside(self, marks: Bools) -> Bools:
        margin = int(np.ceil(_ENDS * self.body.sensing.smoothing / self.spacing)) + 1
        padded = np.pad(marks & self.readings.sound, margin)
        return np.all(sliding_window_view(padded, 2 * margin + 1), axis=1)
