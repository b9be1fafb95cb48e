"""The calibrated body's part of a model file. docs/file-formats.md describes it."""

from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import numpy as np

from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.calibration import Calibration
from reno_ros.body.conditioning import BodySensing
from reno_ros.body.description import RobotDescription
from reno_ros.body.layout import BodyLayout
from reno_ros.body.regressors import LOAD_TERMS, NOISE_TERMS, LimbRegressors
from reno_ros.body.robot import Robot
from reno_ros.body.settings import BASES, EFFORTS
from reno_ros.body.stance import StanceDetector
from reno_ros.body.surface import Surface
from reno_ros.body.surface_fitting import MAX_SURFACES
from reno_ros.json_fields import array, number, texts
from reno_ros.signals.channels import Channels
from reno_ros.signals.timing import Timing

_MOST_LAG = 10_000


def layout_content(layout: BodyLayout) -> dict[str, Any]:
    """Return what `read_layout` needs, beside the channels."""
    robot = layout.robot
    names = {"joints": list(robot.joints), "tips": list(robot.tips), "base": robot.base}
    return {"urdf": robot.description.text(), **names, "has_efforts": layout.has_efforts}


def read_layout(content: dict[str, Any], channels: Channels) -> BodyLayout:
    """Check and build a layout. Raise a `ValueError` or a `RenoError` if it is not one."""
    joints, tips, urdf = texts(content, "joints"), texts(content, "tips"), content["urdf"]
    # Text with no tag would be taken for a path.
    if not (tips and urdf.startswith("<") and content["base"] in BASES):
        raise ValueError("the body must have tips, the text of a URDF, and a base")
    robot = _robot(urdf, joints, tips, content["base"])
    efforts = len(joints) * bool(content["has_efforts"])
    if (
        robot.joints != joints
        or len(channels.state) not in (len(joints), 2 * len(joints))
        or len(channels.input) not in (efforts, efforts + 6)
    ):
        raise ValueError("the channels are not those of the URDF's joints")
    return BodyLayout(robot, channels, bool(efforts))


@lru_cache(maxsize=2)
def _robot(urdf: str, joints: tuple[str, ...], tips: tuple[str, ...], base: str) -> Robot:
    """A stream's models all have the same one."""
    return Robot(RobotDescription(urdf), joints, tips, base)


def body_content(body: CalibratedBody) -> dict[str, Any]:
    """Return plain values and arrays."""
    sensing = {key: value for key, value in asdict(body.sensing).items() if key != "timing"}
    return layout_content(body.layout) | {
        "effort": body.effort,
        "sensing": sensing,
        "tool_points": body.tool_points,
        "limbs": [asdict(each) for each in body.calibrations],
        "stance": body.stance and asdict(body.stance),
        "surfaces": [asdict(each) for each in body.surfaces],
    }


def read_body(content: dict[str, Any], channels: Channels, timing: Timing) -> CalibratedBody:
    """Check and build a body. Raise a `ValueError` or a `RenoError` if it is not one."""
    layout, own = read_layout(content, channels), content["sensing"]
    robot = layout.robot
    sensing = BodySensing(
        timing,
        number(own, "smoothing", 0, max(1.0, 10 * timing.dt)),
        bool(own["from_velocities"]) and layout.has_velocities,
        number(own, "lag", -_MOST_LAG, _MOST_LAG),
        array(own, "imu_axes", (3, 3), -1.001, 1.001),
        array(own, "limits", (2,), 0),
        array(own, "holds", (2,), 0),
    )
    body = CalibratedBody(layout, sensing, content["effort"], ())
    if body.effort == "none":
        own = content["stance"]
        height, speed = (number(own, key, 1e-9) for key in ("height", "speed"))
        return replace(
            body, stance=StanceDetector(height, speed, array(own, "levels", (2, len(robot.tips))))
        )
    if body.effort not in EFFORTS[1:] or len(content["surfaces"]) > MAX_SURFACES * len(robot.tips):
        raise ValueError("the body has an unknown kind of effort, or too many surfaces")
    if content["tool_points"] is not None:
        body = replace(
            body, tool_points=array(content, "tool_points", (len(robot.tips), 3), -1e3, 1e3)
        )
    limbs = zip(content["limbs"], body.regressors, strict=True)
    surfaces = tuple(_surface(each, robot.tips) for each in content["surfaces"])
    return replace(
        body, calibrations=tuple(_calibration(*each) for each in limbs), surfaces=surfaces
    )


def _calibration(content: dict[str, Any], regressors: LimbRegressors) -> Calibration:
    size, joints = regressors.size, len(regressors.limb.joints)
    found = Calibration(
        array(content, "deviations", (size,), -1e9, 1e9),
        array(content, "doubt", (size, size), -1e3, 1e3),
        array(content, "gains", (joints,), -1e18, 1e18),
        array(content, "noise", (joints, NOISE_TERMS), 0, 1e18),
        array(content, "correlation", (joints, joints), -1.001, 1.001),
        array(content, "load", (LOAD_TERMS,), -1e9, 1e9),
        number(content, "threshold", 1e-9),
        number(content, "faint", 0, 1e9),
    )
    if not (found.gains.all() and found.noise[:, 0].all()):
        raise ValueError("gains and noise must not be 0")
    return found


def _surface(content: dict[str, Any], tips: tuple[str, ...]) -> Surface:
    normal = array(content, "normal", (3,), -1.001, 1.001)
    if content["tip"] not in tips or abs(np.linalg.norm(normal) - 1) > 1e-3:
        raise ValueError("a surface must have one of the tips, and a normal of length 1")
    return Surface(
        content["tip"],
        normal,
        array(content, "point", (3,), -1e9, 1e9),
        number(content, "stiffness", 1e-9, 1e18),
        number(content, "damping", 0, 1e18),
        None if content["friction"] is None else number(content, "friction", 0, 1e9),
        bool(content["is_hard"]),
        number(content, "tolerance", 1e-30),
        number(content, "seconds", 0),
        bool(content["active"]),
    )
