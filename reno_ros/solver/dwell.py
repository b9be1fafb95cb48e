"""Minimum dwell: every run of one mode lasts `dwell` samples, but for the first and the last."""

from collections.abc import Iterable

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.solver.kernels import kernel
from reno_ros.solver.proof import Choice


def block_length(dwell: int) -> int:
    """Return h such that the h samples up to t, or the h from t on, share a mode, for any t."""
    return dwell // 2 + 1


def can_dwell(choices: Iterable[Choice], dwell: int) -> bool:
    """Say whether a mode sequence agrees with all the choices, by switching as early as allowed."""
    mode, earliest = None, 0
    for choice in sorted(choices):
        if mode not in (None, choice.mode):
            if earliest > choice.start:
                return False
            earliest += dwell
        mode, earliest = choice.mode, max(earliest, choice.stop)
    return True


def cheapest_labels(costs: Floats, dwell: int) -> Ints:
    """Return the labels of least total cost, for `costs` of shape (samples, modes)."""
    totals = np.zeros((len(costs) + 1, costs.shape[1]))
    np.cumsum(costs, axis=0, out=totals[1:])
    labels = np.empty(len(costs), np.int64)
    _fill_labels(totals, dwell, np.zeros(len(totals)), np.zeros((len(totals), 2), np.int64), labels)
    return labels


@kernel
def _fill_labels(totals: Floats, dwell: int, best: Floats, last_run: Ints, labels: Ints) -> None:
    """best[t] is the least cost of samples [0, t) in whole runs; last_run[t] is (start, mode)."""
    count, modes = len(labels), totals.shape[1]
    for stop in range(1, count + 1):
        best[stop] = np.inf
    for_mode = np.zeros(modes)
    starts = np.zeros(modes, np.int64)
    admitted = 0
    for stop in range(1, count + 1):
        latest_start = stop - 1 if stop == count else stop - dwell
        while admitted < latest_start:
            admitted += 1
            for mode in range(modes):
                if best[admitted] - totals[admitted, mode] < for_mode[mode]:
                    for_mode[mode] = best[admitted] - totals[admitted, mode]
                    starts[mode] = admitted
        for mode in range(modes):
            if for_mode[mode] + totals[stop, mode] < best[stop]:
                best[stop] = for_mode[mode] + totals[stop, mode]
                last_run[stop, 0], last_run[stop, 1] = starts[mode], mode
    stop = count
    while stop > 0:
        for sample in range(last_run[stop, 0], stop):
            labels[sample] = last_run[stop, 1]
        stop = last_run[stop, 0]
