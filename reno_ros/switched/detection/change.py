"""Finds where the robot itself changed for good, as when it picked up a payload.

That is no contact, and it would hide the real ones. So it is taken out of the accelerations.
"""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.switched.detection.mixture import Mixture, MixtureFitter

# Each side has at least this many rows for each regressor, and 50.
_ROWS_A_TERM = 5
# Its own model must add this much to the log-likelihood of the shorter side's median row.
_LEAST_GAIN = 1.0
# Dynamics that also fit this share of the other side recur, and so are a contact's.
_RECURRING = 0.01


class Change(NamedTuple):
    """From `row` on, `weights` · [point, 1] is added to a motion table's accelerations."""

    row: int
    weights: Floats

    def levelled(self, table: Floats, row: int, to_later: bool) -> Floats:
        """Return the table as if the robot had been the same on both sides of its `row`."""
        outputs, rows = len(self.weights), slice(row) if to_later else slice(row, None)
        shift = table[rows, :-outputs] @ self.weights[:, :-1].T + self.weights[:, -1]
        levelled = table.copy()
        levelled[rows, -outputs:] += shift if to_later else -shift
        return levelled


def find_change(fitter: MixtureFitter) -> Change | None:
    """Look for one change of the affine dynamics."""
    terms, rows = fitter.terms, np.arange(len(fitter))
    least = max(_ROWS_A_TERM * terms.affine, 50)
    if len(rows) < 3 * least:
        return None

    def improved(row: int, iterations: int) -> tuple[float, int, Mixture]:
        later = rows >= np.clip(row, least, len(rows) - least)
        fit = fitter.given(later.astype(np.int64), [terms.affine] * 2, iterations)
        leads = np.cumsum(np.clip(fit.evidence @ [1, -1], -3, 3))
        return leads.max() - max(leads[-1], 0), int(leads.argmax()) + 1, fit

    guesses = [improved(int(share * len(rows)), 6)[:2] for share in (0.05, 0.3, 0.7, 0.95)]
    _, row, fit = improved(max(guesses)[1], 10)
    if not (least <= row <= len(rows) - least and fit.regimes.sees_forces):
        return None
    side = int(2 * row > len(rows))
    is_short, own, usual = (rows >= row) == side, fit.evidence[:, side], fit.evidence[:, 1 - side]
    leads, surprise = own - usual, np.median(usual[~is_short]) - np.median(usual[is_short])
    recurs = (leads[~is_short] > _LEAST_GAIN) & (own[~is_short] > np.median(own[is_short]))
    gain = min(np.median(leads[is_short]), surprise) / (1 + len(fitter.targets) / 2)
    if gain < _LEAST_GAIN or recurs.mean() > _RECURRING:
        return None
    return Change(row, terms.to_raw(fit.regimes.weights[1] - fit.regimes.weights[0]))
