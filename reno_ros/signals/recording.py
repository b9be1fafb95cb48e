"""One run of a robot, as arrays with named columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels
from reno_ros.signals.labels import whole_labels


@dataclass(frozen=True)
class Recording:
    """Rows of (time, state, input). A row's input acts until the next row.

    `times` is (rows,) in seconds, `states` (rows, states) and `inputs` (rows, inputs).
    `notes` says what the reader dropped or assumed. `labels`, if any, has the contact state of the
    step that ends at each row, and −1 where it is not known.
    """

    channels: Channels
    times: Floats
    states: Floats
    inputs: Floats
    notes: tuple[str, ...] = ()
    labels: Ints | None = None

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
        cls, channels: Channels, samples: Iterable[Sample | None], notes: Sequence[str] = ()
    ) -> "Recording":
        """Collect an aligner's output."""
        rows = ((sample.time, *sample.state, *sample.applied) for sample in samples if sample)
        table: np.ndarray = np.fromiter(rows, dtype=np.dtype((float, 1 + len(channels.all))))
        times, states, applied = np.split(table, [1, 1 + len(channels.state)], axis=1)
        # What acts after the last row is unknown, and nothing reads it.
        inputs = np.concatenate([applied[1:], applied[-1:]])
        return cls(channels, times[:, 0], states, inputs, tuple(notes))

    @property
    def applied(self) -> Floats:
        """For each row, the input that acted over the step that ends there."""
        return np.concatenate([self.inputs[:1], self.inputs[:-1]])

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> "Recording":
        labels = None if self.labels is None else self.labels[rows]
        return Recording(
            self.channels,
            self.times[rows],
            self.states[rows],
            self.inputs[rows],
            self.notes,
            labels,
        )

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
