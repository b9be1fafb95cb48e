"""Channels on their own times, and how they become samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.signals.alignment import Aligner, Sample
from reno_ros.signals.channels import Channels
from reno_ros.signals.recording import Recording, TimeBase

# Where this share of the rows is whole, an empty cell is a fault. Where fewer are,
# the table is an export of topics at different rates, and each row is one message.
WHOLE_SHARE = 0.9
# Time has started again where it goes back by this share of its whole range.
_RESTART_SHARE = 0.25
_CHUNK = 10_000


@dataclass(frozen=True)
class Series:
    """The `columns` of some channels, with NaN where they have no value, and their times.

    Series with the same `rows` are parts of one table's rows, and `received` has those rows' time.
    """

    columns: dict[str, Floats]
    times: Floats
    time_base: TimeBase
    received: Floats | None = None
    rows: object = None
    notes: tuple[str, ...] = ()

    @cached_property
    def present(self) -> Bools:
        """Whether each row has a time and some value."""
        return has_value(list(self.columns.values())) & np.isfinite(self.times)

    @property
    def span(self) -> tuple[float, float]:
        """The first and the last time."""
        times = self.times[self.present]
        return float(times.min(initial=np.inf)), float(times.max(initial=-np.inf))


def has_value(columns: Sequence[Floats]) -> Bools:
    """Mark the rows in which any column has a number."""
    found = ~np.isnan(columns[0])
    for column in columns[1:]:
        if found.all():
            break
        found |= ~np.isnan(column)
    return found


def aligned(channels: Channels, parts: Sequence[Series]) -> Recording:
    """Line series up as live topics are. Their columns are used up."""
    parts = sorted(parts, key=lambda part: min(map(channels.all.index, part.columns)))
    first, notes = parts[0], [note for part in parts for note in part.notes]
    shares_rows = first.rows is not None and all(part.rows == first.rows for part in parts)
    is_table = shares_rows or all(np.array_equal(p.times, first.times, True) for p in parts[1:])
    dated = np.isfinite(first.times)
    columns = (column for part in parts for column in part.columns.values())
    if is_table and _whole_rows(columns, dated) >= WHOLE_SHARE * _timed_rows(parts, shares_rows):
        recording = _as_rows(channels, parts, dated)
    else:
        if not shares_rows:
            _require_overlap(parts)
        recording = Recording.from_samples(channels, _samples(channels, parts, shares_rows))
    return replace(recording, time_base=first.time_base).noted(*notes)


def _whole_rows(columns: Iterator[Floats], dated: Bools) -> int:
    whole = dated.copy()
    for column in columns:
        whole &= ~np.isnan(column)
    return int(whole.sum())


def _timed_rows(parts: Sequence[Series], shares_rows: bool) -> int:
    """Count the rows that hold anything: in an export, each of another topic's messages is one."""
    clocks = [part.times for part in parts] + [p.received for p in parts if p.received is not None]
    return int(has_value(clocks if shares_rows else clocks[:1]).sum())


def _as_rows(channels: Channels, parts: Sequence[Series], dated: Bools) -> Recording:
    rows, first = slice(None) if dated.all() else dated, parts[0]
    times = first.times[rows]
    values = np.empty((len(channels.all), len(times)))
    for part in parts:
        while part.columns:
            name, column = part.columns.popitem()  # Each is freed once it is copied.
            values[channels.all.index(name)] = column[rows]
    states, inputs = np.split(values.T, [len(channels.state)], axis=1)
    received = None if first.received is None else first.received[rows]
    return Recording(channels, times, states, inputs, received=received)


def _require_overlap(parts: Sequence[Series]) -> None:
    early, late = min(parts, key=lambda p: p.span[1]), max(parts, key=lambda p: p.span[0])
    # A command that was sent once holds from then on.
    if early.span[1] < late.span[0] and early.present.sum() > 1:
        spans = (
            "{} runs from {:.15g} to {:.15g} s".format(next(iter(part.columns)), *part.span)
            for part in (early, late)
        )
        raise RenoError(f"the channels have no time in common: {', and '.join(spans)}")


def _samples(
    channels: Channels, parts: Sequence[Series], shares_rows: bool
) -> Iterator[tuple[Sample | None, float]]:
    rows = [np.flatnonzero(part.present) for part in parts]
    owners, places = np.repeat(np.arange(len(parts)), list(map(len, rows))), np.concatenate(rows)
    stamps = np.concatenate([part.times[own] for part, own in zip(parts, rows, strict=True)])
    received, keys = stamps, places[None] if shares_rows else _time_order(parts, rows)
    if shares_rows:
        clocks = (part.times if part.received is None else part.received for part in parts)
        received = np.concatenate([clock[own] for clock, own in zip(clocks, rows, strict=True)])
        received = np.where(np.isnan(received), stamps, received)
    order = np.lexsort(keys[::-1])
    # What has one place in the order and one stamp is one message.
    is_new = np.diff(keys[:, order], axis=1).any(axis=0) | (np.diff(stamps[order]) != 0)
    messages = np.cumsum(np.r_[False, is_new])
    sources = [[(channels.all.index(n), c.item) for n, c in p.columns.items()] for p in parts]

    def events() -> Iterator[tuple[int, float, float, int, int]]:
        for first in range(0, len(order), _CHUNK):
            own = order[first : first + _CHUNK]
            arrays = (each[own].tolist() for each in (stamps, received, owners, places))
            yield from zip(messages[first : first + _CHUNK].tolist(), *arrays, strict=True)

    aligner = Aligner(len(channels.state), len(channels.input))
    for (_, stamp, at), message in groupby(events(), itemgetter(0, 1, 2)):
        cells = ((i, get(row)) for _, _, _, owner, row in message for i, get in sources[owner])
        yield aligner.push([cell for cell in cells if cell[1] == cell[1]], stamp, at), at


def _time_order(parts: Sequence[Series], rows: Sequence[Ints]) -> Floats:
    """Return the sorting keys of each row: its episode, its time, and its place among equals."""
    keys = []
    for part, own in zip(parts, rows, strict=True):
        times, places = part.times[own], np.arange(len(own))
        steps = np.diff(times, prepend=times[:1])
        episodes = np.cumsum(steps < -_RESTART_SHARE * (np.ptp(times) if len(own) else 0))
        keys.append([episodes, times, places - np.maximum.accumulate(places * (steps != 0))])
    restarts = [int(key[0].max(initial=0)) for key in keys]
    if min(restarts) < max(restarts):
        names = (next(iter(parts[restarts.index(pick(restarts))].columns)) for pick in (max, min))
        raise RenoError(
            "time starts again more often for {} than for {}, so they cannot be joined".format(
                *names
            )
        )
    return np.hstack(keys)
