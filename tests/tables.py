"""Writes one recording as tables of many kinds."""

from datetime import datetime, timedelta

import numpy as np
from systems import DT, cart

RUN = cart(600).recording
X, V, U = np.column_stack([RUN.states, RUN.inputs]).T
T = RUN.times
MS = np.round(1e3 * T).astype(int)
NS = MS * 10**6
EPOCH = 1_700_000_000


def dates(form, times=T, start=datetime(2026, 1, 20, 10, 11, 32)):
    return [(start + timedelta(seconds=float(time))).strftime(form) for time in times]


def text(header, *columns, separator=","):
    """`header` is the text above the rows. A column is a sequence, or one value for every row."""
    count = max(len(column) for column in columns if np.ndim(column))
    cells = [list(column) if np.ndim(column) else [column] * count for column in columns]
    rows = zip(*(column + [""] * (count - len(column)) for column in cells), strict=True)
    return "\n".join([header, *(separator.join(map(str, row)) for row in rows)]) + "\n"


def saved(folder, content, name="log.csv"):
    (folder / name).write_bytes(content.encode())
    return folder / name


def assert_is_the_run(found, step=DT):
    np.testing.assert_allclose(found.states, RUN.states)
    np.testing.assert_allclose(found.inputs[:-1], RUN.inputs[:-1])
    np.testing.assert_allclose(np.diff(found.times), step, rtol=2e-3)
    assert abs(found.time_base.rate * step - 1) < 1e-3
