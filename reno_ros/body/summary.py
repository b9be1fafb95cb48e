"""What calibration found, in numbers and in sentences."""

from typing import NamedTuple

import numpy as np

from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.regressors import JOINT_TERMS

_EFFORTS = {
    "torque": "The efforts are torques.",
    "no_gravity": "The efforts are torques without gravity.",
    "current": "The efforts are motor currents, so forces are only as right as the URDF's masses.",
    "none": "There are no efforts, so the feet's contacts come from their motion, with no forces.",
}
# A joint's gain is known once its rotor inertia's deviation is under this share of the prior's.
_KNOWN = 0.5


class JointChange(NamedTuple):
    """In SI units. `mass` is that of the link after the joint, the last with its tool."""

    joint: str
    urdf_mass: float
    mass: float
    rotor_inertia: float
    viscous_friction: float
    dry_friction: float
    offset: float
    gain: float


def joint_changes(body: CalibratedBody) -> list[JointChange]:
    """List what calibration says of each joint."""
    robot, changes = body.robot, []
    for own, found in zip(body.regressors, body.calibrations, strict=False):
        masses = own.parameters[:, 0], own.bodies(found.deviations, found.load)[:, 0]
        terms = own.joint_terms(found.deviations).tolist()
        for j, (rotor, viscous, *dry, offset) in enumerate(terms):
            row = robot.body.body_of(own.limb.links[j]) - own.limb.bodies.start
            before, after = (float(each[row]) for each in masses)
            found_terms = max(rotor, 0.0), max(viscous, 0.0), max(sum(dry), 0.0), offset
            name = robot.joints[own.limb.joints[j]]
            changes.append(JointChange(name, before, after, *found_terms, float(found.gains[j])))
    return changes


def unsure_joints(body: CalibratedBody) -> tuple[str, ...]:
    """Name the joints that have not moved enough to show how an effort accelerates them."""
    sure = {
        joint
        for own, found in zip(body.regressors, body.calibrations, strict=False)
        for j, joint in enumerate(own.limb.joints)
        if np.linalg.norm(found.doubt[own.tool.stop + JOINT_TERMS * j]) < _KNOWN
        and np.linalg.norm(found.doubt[own.tool.stop + JOINT_TERMS * j + 1]) < _KNOWN
    }
    names = enumerate(body.robot.joints if body.calibrations else ())
    return tuple(name for joint, name in names if joint not in sure)


def body_findings(body: CalibratedBody) -> dict[str, str]:
    """Return sentences by topic."""
    surfaces = enumerate(body.surfaces, start=body.first_surface)
    points = () if body.tool_points is None else body.tool_points
    return {
        "effort": _EFFORTS[body.effort],
        "imu": ""
        if body.sensing.imu_axes.any()
        else "The IMU does not read gravity upward in m/s², so it is not used.",
        "tools": "\n".join(
            f"{tip} touches things at ({x:.3f}, {y:.3f}, {z:.3f}) in its frame, through a tool."
            for tip, (x, y, z) in zip(body.robot.tips, points, strict=False)
            if x or y or z
        ),
        "surfaces": "\n".join(f"Mode {mode}: {each}." for mode, each in surfaces if each.active),
    }
