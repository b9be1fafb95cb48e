"""What is known of each tip, row by row."""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.body.regressors import LOAD_TERMS

AT_TIP = -1
# A direction is unseen if the force along it is known no better than this share of the limb's.
_UNSEEN = 0.3


class TipReadings(NamedTuple):
    """The axes are (rows, tips, ...), in the root link's frame.

    `chances` are the probabilities of a touch. `forces` and `torques` act on the tips, and are 0
    while free. `places` is −1 for a force on the tip alone, or else the touched link's place in
    `Limb.links`. `surfaces` indexes the body's, or is −1. `loads` is the mass and the first moment
    of what was picked up. `poses` and `velocities` are filtered, as the forces are.
    `speeds` are the joints', brought forward to the row's own time, and `residuals` the torques
    that something outside applies to them.

    `offsets` has what the calibration lacks in each row: a torque for each joint, and then a mass
    for each tip. `settled` says that a row has enough history, `alive` that no sensor has frozen,
    and `sound` that it is not in doubt for those or any other reasons.
    """

    chances: Floats
    forces: Floats
    torques: Floats
    covariances: Floats
    places: Ints
    surfaces: Ints
    loads: Floats
    poses: Floats
    velocities: Floats
    speeds: Floats
    residuals: Floats
    offsets: Floats
    settled: Bools
    alive: Bools
    sound: Bools

    @property
    def contacts(self) -> Bools:
        """Whether each tip's limb touches anything."""
        return self.chances > 0.5

    def take(self, rows: np.ndarray | slice) -> "TipReadings":
        """Keep some rows."""
        return TipReadings._make(column[rows] for column in self)

    def by_row(self, is_step: Bools, is_answered: Bools) -> "TipReadings":
        """Spread steps over a log's rows. An answered row that is no step repeats the last."""
        blank = self.blank(1, self.chances.shape[1], self.speeds.shape[1])
        return self.join([blank, self]).take(np.cumsum(is_step) * is_answered)

    @classmethod
    def join(cls, parts: list["TipReadings"]) -> "TipReadings":
        """Put rows end to end."""
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def blank(cls, rows: int, tips: int, joints: int) -> "TipReadings":
        """Rows in which nothing is known."""
        return cls(
            np.zeros((rows, tips)),
            np.full((rows, tips, 3), np.nan),
            np.full((rows, tips, 3), np.nan),
            np.full((rows, tips, 3, 3), np.nan),
            np.full((rows, tips), AT_TIP),
            np.full((rows, tips), -1),
            np.zeros((rows, tips, LOAD_TERMS)),
            np.zeros((rows, tips, 4, 4)),
            np.zeros((rows, tips, 3)),
            np.zeros((rows, joints)),
            np.zeros((rows, joints)),
            np.zeros((rows, joints + tips)),
            np.zeros(rows, bool),
            np.zeros(rows, bool),
            np.zeros(rows, bool),
        )


def unseen_direction(covariance: Floats, force: float) -> Floats:
    """Return the unit vector along which the joints cannot feel a force, or zeros."""
    if covariance[0, 0] + covariance[1, 1] + covariance[2, 2] > (_UNSEEN * force) ** 2:
        variances, directions = np.linalg.eigh(covariance)
        if variances[-1] > (_UNSEEN * force) ** 2:
            return directions[:, -1] * np.sign(directions[np.abs(directions[:, -1]).argmax(), -1])
    return np.zeros(3)
