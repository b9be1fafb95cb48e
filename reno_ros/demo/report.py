"""The demo's story, as one picture and as a page."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reno_ros.demo.presses import PRESS_SECONDS
from reno_ros.demo.results import GRIDS, Answered, DemoRun, Plan
from reno_ros.files import PathLike, replacing
from reno_ros.physics import padded_finger
from reno_ros.reports.page import COLOURS, new_figure, plot_style, write_page
from reno_ros.reports.signals import INK, shade

_PICTURE_DPI = 110


def write_report(page: PathLike, picture: PathLike, run: DemoRun) -> None:
    """Write one self-contained HTML page, and its picture as a PNG file."""
    with plot_style():
        figure = new_figure(5.6)
        axes = figure.subplot_mosaic([["story"] * 3, ["pad", "force", "error"]])
        _exploration(axes["story"], run.answered)
        _pressure(axes["pad"], run.plan)
        _last_press(axes["force"], axes["error"], run)
        write_page(page, "demo.html", scores=run.score_lines(), model=run.model, story=figure)
        save_picture(picture, figure)


def save_picture(path: PathLike, figure: Figure) -> None:
    """Write a figure as a PNG file, atomically."""
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=_PICTURE_DPI)


def _exploration(axes: Axes, answered: Answered) -> None:
    times = answered.times - answered.times[0]
    heights = -1e3 * padded_finger.depth(answered.angles)
    axes.plot(times, heights, color=INK, linewidth=0.8)
    axes.axhline(0, color=INK, linewidth=0.5, linestyle=":")
    # The contact state's number is the identifier's own choice, so shade the one that is lower.
    known = np.unique(answered.contacts[answered.valid])
    free = max(known, key=lambda contact: heights[answered.contacts == contact].mean())
    shade(axes, times, (answered.valid & (answered.contacts != free)).astype(np.int64))
    title = "1. The finger explores with no model, then presses. Shaded: contact, as answered live"
    axes.set_title(title, loc="left")
    axes.set(xlabel="seconds", ylabel="pad above the ball, mm")
    axes.margins(x=0)


def _pressure(axes: Axes, plan: Plan) -> None:
    pressure = padded_finger.PAD.contact(plan.fields[GRIDS[-1]]).pressure
    edge = 1e3 * padded_finger.PAD.cells(GRIDS[-1])[0].max()
    image = axes.imshow(pressure.T / 1e3, extent=(-edge, edge) * 2, origin="lower", cmap="magma")
    axes.figure.colorbar(image, label="pressure, kPa")
    axes.set_title(f"2. The surrogate plans {plan.wanted:g} N", loc="left")
    axes.set(xlabel="mm", ylabel="mm")


def _last_press(force_axes: Axes, error_axes: Axes, run: DemoRun) -> None:
    pressings = {"best single linear model": run.linear, "switched model": run.switched}
    for (label, pressing), colour in zip(pressings.items(), (COLOURS[5], COLOURS[0]), strict=True):
        times = pressing.times - pressing.times[-1] + PRESS_SECONDS
        shown, wanted = times >= 0, pressing.reference.at(pressing.times)[0]
        errors = 1e3 * np.linalg.norm(pressing.angles - wanted, axis=1)
        force_axes.plot(times[shown], pressing.forces[shown], color=colour)
        error_axes.plot(times[shown], errors[shown], color=colour, label=label)
    planned = padded_finger.force(padded_finger.depth(wanted))
    force_axes.plot(times[shown], planned[shown], ":", color=INK, label="planned")
    force_axes.set_title("3. The MPC lands and presses", loc="left")
    force_axes.set(xlabel="seconds", ylabel="contact force, N")
    error_axes.set(xlabel="seconds", ylabel="joint error, mrad")
    force_axes.figure.legend(loc="outside lower right", ncols=3)
