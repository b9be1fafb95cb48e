"""Compares two labellings whose numbers mean different things."""

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats, Ints


def overlap(first: Ints, second: Ints, shape: tuple[int, int]) -> Floats:
    """Count the samples that have each pair of labels."""
    counts = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1])
    return counts.reshape(shape).astype(float)


def balanced_accuracy(truth: ArrayLike, found: ArrayLike) -> float:
    """Return the mean recall of the true classes, under the best one-to-one renaming.

    Samples whose true label is negative are not scored. A negative found label is a miss.
    """
    from scipy.optimize import linear_sum_assignment  # Slow to load, and a fit does not need it.

    truth, found = np.asarray(truth, dtype=np.int64), np.asarray(found, dtype=np.int64)
    classes, known = np.unique(truth[truth >= 0], return_inverse=True)
    guesses = np.maximum(found[truth >= 0], -1) + 1
    counts = overlap(known, guesses, (len(classes), guesses.max() + 1))
    recalls = counts[:, 1:] / counts.sum(axis=1, keepdims=True)
    return float(recalls[linear_sum_assignment(recalls, maximize=True)].sum() / len(classes))
