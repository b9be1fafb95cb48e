"""One run of a robot, as arrays with named columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels
from reno_ros.signals.labels import whole_labels


class TimeBase(NamedTuple):
    """Where a log's time came from: the column or stamps, their unit, and the rate in Hz."""

    column: str
    unit: str
    rate: float = np.nan

    def __str__(self) -> str:
        return f"{self.column}, in {self.unit}" + f", at {self.rate:.6g} Hz" * (self.rate > 0)


@dataclass(frozen=True)
class Recording:
    """Rows of (time, state, input). A row's input acts until the next row.

    `times` is (rows,) in seconds, `states` (rows, states) and `inputs` (rows, inputs).
    `notes` says what the reader dropped or assumed. `labels`, if any, has the contact state of the
    step that ends at each row, and −1 where it is not known. `received` has the recorder's time of
    each row, where `times` are the samples' own stamps.
    """

    channels: Channels
    times: Floats
    states: Floats
    inputs: Floats
    notes: tuple[str, ...] = ()
    labels: Ints | None = None
    received: Floats | None = None
    time_base: TimeBase | None = None

    @classmethod
    def from_arrays(
        cls,
        times: ArrayLike,
        states: ArrayLike,
        inputs: ArrayLike | None = None,
        state_names: Sequence[str] = (),
        input_names: Sequence[str] = (),
    ) -> "Recording":
        """Wrap arrays that have one row a sample. Names default to x0, x1, … and u0, u1, …."""
        stamps = _table("times", times)
        if stamps.shape[1] != 1:
            raise RenoError(f"times must have one value a row, not {stamps.shape[1]}")
        given = np.empty((len(stamps), 0)) if inputs is None else inputs
        tables, names = [], []
        for kind, letter, values, labels in (
            ("states", "x", states, state_names),
            ("inputs", "u", given, input_names),
        ):
            table = _table(kind, values)
            labels = tuple(labels) or tuple(f"{letter}{i}" for i in range(table.shape[1]))
            if table.shape != (len(stamps), len(labels)):
                raise RenoError(
                    f"{kind} has the shape {table.shape}, "
                    f"but there are {len(stamps)} times and {len(labels)} names"
                )
            tables.append(table)
            names.append(labels)
        return cls(Channels(*names), stamps[:, 0], tables[0], tables[1])

    @classmethod
    def from_samples(
        cls, channels: Channels, samples: Iterable[tuple[Sample | None, float]]
    ) -> "Recording":
        """Collect an aligner's output, each with the time at which its message was received."""
        rows = ((at, each.time, *each.state, *each.applied) for each, at in samples if each)
        table: np.ndarray = np.fromiter(rows, dtype=np.dtype((float, 2 + len(channels.all))))
        states, applied = np.split(table[:, 2:], [len(channels.state)], axis=1)
        # What acts after the last row is unknown, and nothing reads it.
        inputs = np.concatenate([applied[1:], applied[-1:]])
        return cls(channels, table[:, 1], states, inputs, received=table[:, 0])

    @property
    def applied(self) -> Floats:
        """For each row, the input that acted over the step that ends there."""
        return np.concatenate([self.inputs[:1], self.inputs[:-1]])

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Bools) -> "Recording":
        names = "times", "states", "inputs", "labels", "received"
        arrays = {name: getattr(self, name) for name in names}
        return replace(self, **{name: a[rows] for name, a in arrays.items() if a is not None})

    def noted(self, *notes: str) -> "Recording":
        """Return the recording with these notes too."""
        return replace(self, notes=tuple(dict.fromkeys([*self.notes, *notes])))

    def select(self, channels: Channels) -> "Recording":
        """Return these of its channels, whether they were states or inputs."""
        table, names = np.hstack([self.states, self.inputs]), self.channels.all
        states, inputs = (
            table[:, list(map(names.index, own))] for own in (channels.state, channels.input)
        )
        return replace(self, channels=channels, states=states, inputs=inputs)

    def labelled(self, labels: ArrayLike) -> "Recording":
        """Return the recording with a contact state for each row. Negative or NaN is unknown."""
        given = _table("labels", labels)
        if given.shape != (len(self), 1):
            raise RenoError(f"labels must have one value for each of {len(self)} rows")
        return replace(self, labels=whole_labels(given[:, 0]))


def _table(kind: str, values: ArrayLike) -> Floats:
    try:
        table = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise RenoError(f"{kind} must be an array of numbers: {error}") from error
    if table.ndim not in (1, 2):
        raise RenoError(f"{kind} must have one row a sample, not the shape {table.shape}")
    return table[:, None] if table.ndim == 1 else table
