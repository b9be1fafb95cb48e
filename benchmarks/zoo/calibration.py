"""How often the answers that were given with some probability are right."""

import numpy as np

from reno_ros.switched.scoring import renamed

BANDS = {"0.7": (0.65, 0.75), "0.9": (0.87, 0.93), "0.99": (0.98, 1.0)}
ANSWERS_A_ROBOT = 1000


def outcomes(truth, contacts, probabilities):
    """Return the probabilities of evenly spaced answers, and whether each was right."""
    rows = np.flatnonzero((truth >= 0) & (contacts >= 0))
    rows = rows[np.linspace(0, len(rows) - 1, ANSWERS_A_ROBOT).astype(int)]
    return np.c_[probabilities, renamed(truth, contacts) == truth][rows]


def shares_right(robots):
    """Return, for each band, the mean probability, the share that was right and the answers."""
    probabilities, right = np.vstack(robots).T
    inside = [(low <= probabilities) & (probabilities <= high) for low, high in BANDS.values()]
    return [f"{right[own].mean():.3f} of {own.sum():,}" if own.any() else "none" for own in inside]
