"""Saves one recording in random ways, as loggers and people do."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
from numpy.random import Generator
from scipy.io import savemat

from reno_ros import Recording

STAMPINGS = ("exact", "jitter", "rounded", "coarse", "bursts", "ragged bursts")
LAYOUTS = ("wide", "long", "a time each", "export", "lists", "files", "parquet", "mat", "npz")
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DATES = ("%Y-%m-%d %H:%M:%S.%f", "%m/%d/%Y %H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f", "%H:%M:%S.%f")


class Saved(NamedTuple):
    """`rows` are those of the recording that were kept. `options` settle what may be ambiguous."""

    path: Path
    state: str
    input: str
    rows: np.ndarray
    options: dict[str, str]
    ways: str


def stamped(
    random: Generator, count: int, dt: float, stamping: str, losses: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that are not lost, and their stamps."""
    rows = np.arange(count)
    times, keep = rows * dt, np.ones(count, bool)
    if stamping == "jitter":
        times = times + random.uniform(0, 0.7 * dt, count)
    elif stamping in ("rounded", "coarse"):
        digit = dt * (random.uniform(0.2, 0.45) if stamping == "rounded" else random.uniform(2, 5))
        times = np.floor(times / digit) * digit
    elif stamping != "exact":
        size = random.integers(3, 21)
        sizes = (
            np.full(count, size) if stamping == "bursts" else random.integers(2, size + 2, count)
        )
        bursts = np.repeat(rows, sizes)[:count]
        lasts = np.cumsum(sizes)[bursts]
        times = dt * (lasts + (rows - lasts + sizes[bursts]) * random.choice([0, 0.005, 0.02]))
    if losses == "gaps":
        for first in random.integers(count, size=random.integers(1, 6)):
            keep[first : first + random.integers(40, 80)] = False
    elif losses == "blocks":
        length = random.integers(6, 30) if stamping in STAMPINGS[:3] else random.integers(80, 120)
        keep = rows % (length + random.integers(40, 60)) < length
    elif losses == "singles":
        keep = random.random(count) > 0.1
    return rows[keep], times[keep]


def save(random: Generator, recording: Recording, folder: Path) -> Saved:
    """Save a recording of two states and an input."""

    def pick(*choices):
        return choices[random.integers(len(choices))]

    stamping, losses = pick("exact", *STAMPINGS), pick("none", "gaps", "blocks")
    layout, unit = pick(*LAYOUTS), pick(*PER_SECOND, "s", "date", "d")
    epoch, separator = pick(0, 12, 5231, 1_770_113_492, 1_768_903_892), pick(*",;\t| ")
    dt = recording.times[1] - recording.times[0]
    rows, times = stamped(random, len(recording), dt, stamping, losses)
    x, v, u = np.c_[recording.states, recording.inputs][rows].T
    is_binary = layout in LAYOUTS[-3:]
    unit = "s" if unit == "date" and (is_binary or separator == " ") else unit
    place = (
        pick("name", "nowhere", *["row", "title"] * (layout == "wide"))
        if unit in PER_SECOND
        else ""
    )
    name = pick("time", "Time", "t", "timestamp", "stamp") + f"_{unit}" * (place == "name")
    options = {"time_unit": unit}
    if unit == "date":
        form, start = pick(*DATES), datetime(1970, 1, 1) + timedelta(seconds=epoch)
        t = np.array([(start + timedelta(seconds=time)).strftime(form) for time in times])
        options = {"date_order": "mdy" if form.startswith("%m") else "dmy"}
    elif unit == "d":
        t = 25569 + (epoch + times) / 86400
    elif unit == "ns":
        t = epoch * 10**9 + np.round(times * 1e9).astype(np.int64)
    else:
        t = np.round((epoch + times) * PER_SECOND[unit], 6 if unit == "s" else 3)
    comma = separator in ";\t" and layout != "lists" and unit != "date" and pick(False, True)

    def write(file: str, names: list[str], *columns) -> Path:
        lines = [f"# time in {unit}"] * (place == "title") + [separator.join(names)]
        lines += [separator.join([unit, "m", "m/s", "N"])] * (place == "row")
        body = "\n".join(separator.join(map(str, row)) for row in zip(*columns, strict=True))
        (folder / file).write_text(
            "\n".join([*lines, body.replace(".", ",") if comma else body, ""])
        )
        return folder / file

    state, path = "x,v", folder / f"log.{layout}"
    separator = "," if separator == " " and layout in ("export", "lists") else separator
    if layout == "wide":
        path = write("log.csv", [name, "x", "v", "u"], t, x, v, u)
    elif layout == "long":
        order = np.arange(3 * len(t)).reshape(pick((3, -1), (1, -1))).T.ravel()
        cells = np.tile(t, 3), np.repeat(["x", "v", "u"], len(t)), np.r_[x, v, u]
        path = write("log.csv", [name, "name", "value"], *(each[order] for each in cells))
    elif layout == "a time each":
        path = write("log.csv", [name, "x", name, "v", name, "u"], t, x, t, v, t, u)
    elif layout == "export":
        cells = ([cell for value in each for cell in (value, "")] for each in (x, v, u))
        path = write(
            "log.csv", [name, "x", "v", "u", "w"], np.repeat(t, 2), *cells, ["", 1] * len(t)
        )
    elif layout == "lists":
        cells = [f'"[{a}, {b}]"' for a, b in zip(x, v, strict=True)]
        path, state = write("log.csv", [name, "s", "u"], t, cells, u), "s[*]"
    elif layout == "files":
        for file, values in zip("xvu", (x, v, u), strict=True):
            write(f"{file}.csv", [name, pick(file, "value")], t, values)
        path = folder
    elif layout == "parquet":
        with duckdb.connect() as database:
            database.register("run", {name: t, "x": x.copy(), "v": v.copy(), "u": u.copy()})
            database.table("run").write_parquet(str(path))
    elif layout == "mat":
        savemat(path, {name: t, "x": x, "v": v, "u": u})
    else:
        np.savez(path, **{name: t, "x": x, "v": v, "u": u})
    ways = f"{layout}, {stamping}, losses: {losses}, {name} from {epoch} in {unit}, {separator!r}"
    return Saved(path, state, "u", rows, options, ways)
