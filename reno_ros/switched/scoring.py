"""Compares two labellings whose numbers mean different things."""

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats, Ints


def overlap(first: Ints, second: Ints, shape: tuple[int, int]) -> Floats:
    """Count the samples that have each pair of labels."""
    counts = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1])
    return counts.reshape(shape).astype(float)


def renamed(truth: Ints, found: Ints) -> Ints:
    """Return the found labels under the one-to-one renaming that recalls the true classes best.

    A negative true label is not scored, and a negative found label stays so.
    """
    from scipy.optimize import linear_sum_assignment  # Slow to load, and a fit does not need it.

    size, known = max(truth.max(), found.max(), 0) + 1, truth >= 0
    counts = overlap(np.maximum(found[known], -1) + 1, truth[known], (size + 1, size))
    names = linear_sum_assignment(counts[1:] / np.maximum(counts.sum(axis=0), 1), maximize=True)[1]
    return np.where(found < 0, found, names[np.maximum(found, 0)])


def mean_recall(truth: Ints, found: Ints) -> float:
    """Return the mean, over the true classes, of the share that was found under its own number."""
    return float(np.mean([(found[truth == k] == k).mean() for k in np.unique(truth[truth >= 0])]))


def balanced_accuracy(truth: ArrayLike, found: ArrayLike) -> float:
    """Return the mean recall of the true classes, under the best one-to-one renaming."""
    truth, found = np.asarray(truth, dtype=np.int64), np.asarray(found, dtype=np.int64)
    return mean_recall(truth, renamed(truth, found))


def timing_faults(truth: Ints, found: Ints, row_seconds: float) -> tuple[float, float]:
    """Return the median delay of a true switch in seconds, and the other switches a minute."""
    known = (truth >= 0) & (found >= 0)
    truth, found = truth[known], found[known]
    agreements = np.split(found == truth, np.flatnonzero(np.diff(truth)) + 1)[1:]
    delays = [run.argmax() for run in agreements if run.any()]
    false = max(int(np.count_nonzero(np.diff(found))) - len(delays), 0)
    delay = row_seconds * float(np.median(delays)) if delays else np.nan
    return delay, 60 * false / (row_seconds * max(len(truth), 1))
