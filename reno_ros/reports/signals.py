"""Plots of channels over time, shaded by contact state."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from reno_ros.arrays import Floats, Ints
from reno_ros.reports.page import COLOURS, new_figure

INK = "#1c2430"
_SHADE = 0.3


def contact_colour(contact: int) -> str:
    """Return the colour that stands for a contact state everywhere in a report."""
    return COLOURS[contact % len(COLOURS)]


def stacked_axes(names: Sequence[str], row_height: float = 0.85) -> tuple[Figure, list[Axes]]:
    """Return a figure with one titled row for each name, on one time axis."""
    figure = new_figure(0.7 + row_height * len(names))
    rows = list(figure.subplots(len(names), sharex=True, squeeze=False)[:, 0])
    for axes, name in zip(rows, names, strict=True):
        axes.set_title(name, loc="left", fontsize=8, pad=2)
        axes.margins(x=0)
    rows[-1].set_xlabel("seconds")
    return figure, rows


def shade(axes: Axes, times: Floats, contacts: Ints) -> None:
    """Shade the spans of every contact state but 0."""
    for contact in np.unique(contacts[contacts > 0]):
        edges = np.flatnonzero(np.diff(contacts == contact, prepend=False, append=False))
        bounds = np.append(times, times[-1])[edges].reshape(-1, 2)
        spans = [(start, stop - start) for start, stop in bounds]
        style: Any = {"color": contact_colour(contact), "alpha": _SHADE, "linewidth": 0}
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), **style)


def shaded_signals(times: Floats, values: Floats, names: Sequence[str], contacts: Ints) -> Figure:
    """Plot each column of `values` over the contact states."""
    figure, rows = stacked_axes(names)
    for axes, column in zip(rows, values.T, strict=True):
        axes.plot(times, column, color=INK, linewidth=0.7)
        shade(axes, times, contacts)
    patches = [
        Patch(
            facecolor=contact_colour(c) if c else "white",
            edgecolor=INK,
            alpha=_SHADE,
            label=f"contact state {c}",
        )
        for c in np.unique(contacts[contacts >= 0])
    ]
    figure.legend(handles=patches, loc="outside upper right", ncols=min(len(patches), 6))
    return figure
