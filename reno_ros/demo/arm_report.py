"""The arm's story, as one picture and as a page."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from reno_ros.control.arm.task import ArmStage
from reno_ros.demo.arm_results import ArmRun
from reno_ros.demo.report import save_picture
from reno_ros.files import PathLike
from reno_ros.reports.page import COLOURS, new_figure, plot_style, write_page
from reno_ros.reports.signals import INK

_NAMED = {
    ArmStage.CALIBRATING.value: "calibrates",
    ArmStage.APPROACHING.value: "approaches",
    ArmStage.PROBING.value: "probes",
    ArmStage.SLIDING.value: "wipes",
}
# The table that is drawn reaches this many metres from its middle.
_TABLE_SIZE = 0.2


def write_arm_report(page: PathLike, picture: PathLike, run: ArmRun) -> None:
    """Write one self-contained HTML page, and its picture as a PNG file."""
    with plot_style():
        figure = new_figure(4.8)
        axes = figure.subplot_mosaic(
            [["arm", "story"], ["arm", "force"]],
            width_ratios=[2, 3],
            per_subplot_kw={"arm": {"projection": "3d", "computed_zorder": False}},
        )
        _scene(axes["arm"], run)
        _story(axes["story"], run)
        _comparison(axes["force"], run)
        write_page(page, "arm_demo.html", scores=run.score_lines(), model=run.model, story=figure)
        save_picture(picture, figure)


def _scene(axes: Any, run: ArmRun) -> None:
    table, touching = run.table, run.forces > 0
    x, y = np.meshgrid(*(table.point[:2, None] + _TABLE_SIZE * np.array([-1, 1])))
    z = (table.normal @ table.point - table.normal[0] * x - table.normal[1] * y) / table.normal[2]
    axes.plot_surface(x, y, z, color="#e8dcc4", shade=False, edgecolor="#b5a585", linewidth=0.6)
    after = run.times > next(time for time, name in run.stages if name == ArmStage.MOVING.value)
    axes.plot(*run.points[after].T, color="#999999", linewidth=0.7)
    axes.plot(*np.where(touching[:, None], run.points, np.nan).T, color=COLOURS[0], linewidth=1.8)
    joints = np.vstack([np.zeros(3), run.skeleton])
    widths = np.linspace(17, 4, len(joints) - 1)
    for start, end, width in zip(joints, joints[1:], widths, strict=False):
        for colour, own in ((INK, width + 1.5), ("#d5d9dd", width)):
            axes.plot(*np.c_[start, end], color=colour, linewidth=own, solid_capstyle="round")
        axes.plot(*start, "o", color=COLOURS[1], markersize=0.45 * width)
    axes.set(xlim=(0, 0.75), ylim=(-0.25, 0.25), zlim=(0, 0.6))
    axes.set_box_aspect((0.75, 0.5, 0.6), zoom=1.17)
    axes.view_init(24, -62)
    axes.set_axis_off()
    axes.figure.text(0.01, 0.985, "A simulated arm with no force sensor", va="top", size="large")


def _story(axes: Axes, run: ArmRun) -> None:
    axes.plot(run.times, run.forces, color=COLOURS[0])
    for (begins, name), (ends, _) in zip(run.stages, run.stages[1:], strict=False):
        if name in _NAMED:
            axes.axvspan(begins, ends, color="#f1f1f1", linewidth=0)
            axes.text((begins + ends) / 2, 1.32 * run.switched.wanted, _NAMED[name], ha="center")
    tilt = run.scores()["table_tilt_degrees"]
    axes.set_title(f"1. It finds a table that is tilted by {tilt:.0f}°, and wipes it", loc="left")
    axes.set(xlabel="seconds", ylabel="true force, N", ylim=(-1, 1.5 * run.switched.wanted))
    axes.margins(x=0)


def _comparison(axes: Axes, run: ArmRun) -> None:
    wipes, wanted = (
        {"tuned impedance control": run.impedance, "switched MPC": run.switched},
        run.switched.wanted,
    )
    for (label, wipe), colour in zip(wipes.items(), (COLOURS[5], COLOURS[0]), strict=True):
        axes.plot(
            wipe.times, wipe.forces, color=colour, label=f"{label}: {wipe.force_error:.2f} N RMS"
        )
    axes.axhline(wanted, color=INK, linewidth=0.5, linestyle=":")
    axes.set_title(f"2. It lands, and holds {wanted:g} N while it slides", loc="left")
    axes.set(xlabel="seconds from the start of the landing", ylabel="true force, N")
    spread = 1.6 * max(wipe.worst_error for wipe in wipes.values())
    axes.set(xlim=(0, run.switched.ends), ylim=(wanted - spread, wanted + spread))
    axes.legend(loc="lower right", ncols=2, borderaxespad=0)
