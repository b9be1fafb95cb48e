"""The report of an identification with a URDF: forces, surfaces, and what calibration changed."""

import numpy as np
from matplotlib.figure import Figure

from reno_ros.body.summary import joint_changes
from reno_ros.body.surface_fitting import misfits
from reno_ros.body.touches import Skim
from reno_ros.files import PathLike
from reno_ros.reports.page import new_figure, plot_style, write_page
from reno_ros.reports.signals import INK, shade, stacked_axes
from reno_ros.switched.body_fitting import BodyIdentification

# The forces are drawn for this many touches of the busiest tip, and at most so many rows.
_TOUCHES, _MOST_ROWS = 16, 6000
_MOST_DOTS = 600


def write_body_report(path: PathLike, found: BodyIdentification) -> None:
    """Write one self-contained page."""
    with plot_style():
        skim = found.skim
        figures = {
            "forces": _forces(skim),
            "springs": _springs(skim) if found.model.surfaces else None,
        }
        write_page(path, "body.html", found=found, changes=joint_changes(skim.body), **figures)


def _forces(skim: Skim) -> Figure:
    found, has_forces = skim.readings, bool(skim.body.calibrations)
    touches = np.cumsum(np.diff(found.contacts.astype(int), axis=0, prepend=0) > 0, axis=0)
    shown = slice(max(min(np.searchsorted(touches.max(axis=1), _TOUCHES + 1), _MOST_ROWS), 2))
    found, times = found.take(shown), skim.spacing * np.arange(len(skim.rows), dtype=float)[shown]
    unit = "force in N" if has_forces else "probability that it is down"
    figure, rows = stacked_axes([f"{tip}: {unit}" for tip in skim.body.robot.tips], 1.7)
    for tip, axes in enumerate(rows):
        if has_forces:
            axes.plot(times, found.forces[:, tip], label=list("xyz"))
        else:
            axes.plot(times, found.chances[:, tip], color=INK)
        shade(axes, times, found.contacts[:, tip].astype(np.int64))
    if has_forces:
        figure.legend(*rows[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def _springs(skim: Skim) -> Figure:
    body, figure = skim.body, new_figure(3.0)
    active = [(mode, s) for mode, s in enumerate(body.surfaces, body.first_surface) if s.active]
    for axes, (mode, surface) in zip(
        figure.subplots(1, len(active), squeeze=False)[0], active, strict=True
    ):
        touches = skim.touches(body.robot.tips.index(surface.tip))
        own = [each for _, each in active if each.tip == surface.tip]
        rows = np.flatnonzero(misfits(own, touches)[0] == own.index(surface))
        touches = touches.take(rows[:: len(rows) // _MOST_DOTS + 1])
        depths = surface.depths(touches.points)
        axes.plot(1e3 * depths, touches.forces @ surface.normal, ".", markersize=2)
        ends = np.array([0, depths.max(initial=0)])
        axes.plot(1e3 * ends, surface.stiffness * ends, color=INK)
        axes.set(title=f"Mode {mode}", xlabel="depth in mm", ylabel="normal force in N")
    return figure
