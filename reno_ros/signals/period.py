"""The sampling period behind stamps that have gaps, bursts, jitter or few digits.

A long interval is either a wait, after which the next sample comes late, or a loss of samples.
The stamps of the two can be alike. The values tell them apart: they move further over a loss.
"""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.signals.blocks import spread_blocks

# An interval is long from this many times the median. Long ones are judged in classes this wide.
_LONG = 1.4
# Intervals are averaged over stretches of at least this many, each of whole bursts.
_STRETCH = 32
# Stretches count if they are within this share of the median one, or within the usual scatter.
_ALIKE = 0.05
# Losses are common from this share of the intervals.
OFTEN_LOST = 0.02
# What the stamps alone are worth, as log odds, and the most periods that a loss is tried with.
_PRIOR, _LONGEST_TRIED = 3.0, 32
# Samples that come this many times faster than their mean rate look like a burst.
_BURST = 10.0


class Period(NamedTuple):
    """In the stamps' unit. `longest_wait` is 0 if nothing comes late. `losses` marks intervals."""

    length: float
    longest_wait: float
    losses: Bools


def measure_period(elapsed: Floats, changes: Floats) -> Period:
    """Take successive intervals, and the (intervals, channels) changes of the values over them."""
    typical = float(np.percentile(elapsed, 50, method="lower"))
    is_long, wait = elapsed > _LONG * typical, 0.0
    while len(longer := elapsed[is_long & (elapsed > wait)]):
        tried = (elapsed >= longer.min()) & (elapsed <= _LONG * longer.min())
        if not _are_waits(elapsed, changes, tried, is_long, wait):
            break
        wait = float(elapsed[tried].max())
    losses = is_long & (elapsed > wait)
    return Period(_mean_interval(elapsed, is_long, losses, typical), wait, losses)


def row_period(times: Floats, columns: list[Floats], moving: bool = False) -> float:
    """Return the period of rows, or of those that are `moving`. It is NaN if there are too few."""
    rows = np.flatnonzero(spread_blocks(len(times), 10_000))
    table = np.column_stack([column[rows] for column in (times, *columns)])
    is_kept = np.isfinite(table[:, 0])
    if moving:
        is_kept[1:] &= (table[1:, 1:] != table[:-1, 1:]).any(axis=1)
    with np.errstate(all="ignore"):
        steps = np.diff(table[is_kept], axis=0)
        steps = steps[steps[:, 0] >= 0]
        return measure_period(steps[:, 0], steps[:, 1:]).length if len(steps) else np.nan


def _are_waits(elapsed: Floats, changes: Floats, tried: Bools, is_long: Bools, wait: float) -> bool:
    """Weigh how often the values move further over the `tried` intervals than just before."""
    count, known = int(tried.sum()), elapsed[~is_long | (elapsed <= wait)]
    usual, length = known.mean(), elapsed[tried].mean()
    if not usual:
        return True
    is_burst = count > 2 and count * length > _BURST * known.sum()
    is_jitter = length < 1.75 * usual or 2 * np.sum(known < usual / 2) >= count
    is_near = length < 2 * wait or not wait
    odds = _PRIOR if is_burst or (is_jitter and is_near and length < _BURST * usual) else -_PRIOR

    span = int(np.clip(np.round(length / usual), 2, _LONGEST_TRIED))
    rows = np.arange(len(elapsed))
    before = np.maximum.accumulate(np.where(is_long, 0, rows))[np.maximum(rows - 1, 0)]
    ordinary = np.flatnonzero(~is_long[: max(len(rows) - span, 0)])[1:]
    if len(ordinary) and changes.shape[1]:
        changes, ordinary = np.nan_to_num(changes), ordinary[:: len(ordinary) // 2000 + 1]
        sums, factor = np.cumsum(changes, axis=0), np.sqrt(min(span, 4))

        def further(moves: Floats, at: np.ndarray) -> Floats:
            return np.sum(np.abs(moves) > factor * np.abs(changes[before[at]]), axis=0)

        if_wait, if_loss = (
            (further(moves, ordinary) + 1) / (len(ordinary) + 2)
            for moves in (changes[ordinary], sums[ordinary + span - 1] - sums[ordinary - 1])
        )
        best = int(np.argmax(if_loss - if_wait))
        seen, shares = (
            further(changes[tried], tried)[best],
            np.array([if_wait[best], if_loss[best]]),
        )
        odds += np.subtract(*(seen * np.log(shares) + (count - seen) * np.log1p(-shares)))
    return bool(odds > 0)


def _mean_interval(elapsed: Floats, is_long: Bools, losses: Bools, typical: float) -> float:
    bursts, kept, periods = np.cumsum(is_long), ~losses, np.ones(len(elapsed))
    if typical <= (usual := elapsed[kept].mean()) / 2:
        # A loss cuts the bursts on both its sides short, and so do the log's ends.
        whole = ~np.isin(bursts, [0, bursts[-1], *bursts[losses], *(bursts[losses] - 1)])
        kept = whole if whole.any() else kept
        heads = np.flatnonzero(is_long[kept] | (np.arange(kept.sum()) == 0))
    else:
        # Jitter blurs the line between one period and two. It cancels over three intervals.
        doubtful = is_long if np.mean(losses & (elapsed < 3 * usual)) > OFTEN_LOST else losses
        rows, excess = np.flatnonzero(doubtful), np.pad(elapsed / usual - 1, 1)
        beside = np.where(np.pad(doubtful, 1), 0, excess)
        periods[rows] += np.round(excess[rows + 1] + beside[rows] + beside[rows + 2]).clip(0)
        kept = periods <= 2
        heads = np.arange(kept.sum())
    firsts = heads[np.unique(heads // _STRETCH, return_index=True)[1]]
    totals, counts = (np.add.reduceat(each[kept], firsts) for each in (elapsed, periods))
    means = totals / counts
    middle = np.percentile(means, 50, method="lower")
    offsets = np.abs(means - middle)
    alike = offsets <= max(_ALIKE * middle, 4 * np.median(offsets))
    return float(totals[alike].sum() / counts[alike].sum())
