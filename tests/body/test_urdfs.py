"""From a URDF and a stream's names to limbs, tips and channels."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from robots import ARM, QUADRUPED

from reno_ros import RenoError
from reno_ros.body.description import RobotDescription
from reno_ros.body.layout import find_layout
from reno_ros.body.rigid_body import AT_REST, BASE, RigidBody

JOINTS = RobotDescription(ARM).driven
INERTIAL = """<inertial><origin xyz="0.1 0 0"/><mass value="0.5"/>
<inertia ixx="0.01" ixy="0" ixz="0" iyy="0.01" iyz="0" izz="0.01"/></inertial>"""


def part(name, parent, kind="revolute", axis="0 1 0", more=""):
    return f"""<link name="{name}_link">{INERTIAL}</link><joint name="{name}" type="{kind}">
    <parent link="{parent}"/><child link="{name}_link"/><origin xyz="0.2 0.01 0"/>
    <axis xyz="{axis}"/>{more}</joint>"""


def with_parts(urdf, *parts):
    return urdf.replace("</robot>", "".join(parts) + "</robot>")


def names(joints, fields=("position", "velocity", "effort")):
    return [f"/joint_states/{joint}/{field}" for joint in joints for field in fields]


def test_limbs_tips_and_legs_are_found():
    arm = find_layout(RobotDescription(ARM), names(JOINTS)).robot
    assert arm.tips == ("tool0",) and not arm.is_floating
    description = RobotDescription(QUADRUPED)
    imu = [f"/imu/{v}/{a}" for v in ("angular_velocity", "linear_acceleration") for a in "xyz"]
    cameras = [f"/camera{name}" for name in imu]
    layout = find_layout(description, cameras + names(description.driven) + imu)
    assert sorted(layout.robot.tips) == ["FL_foot", "FR_foot", "RL_foot", "RR_foot"]
    assert all(limb.is_leg for limb in layout.robot.limbs)
    assert layout.channels.input[12:] == tuple(imu)
    assert not find_layout(description, names(description.driven), base="fixed").robot.is_floating


@pytest.mark.parametrize("reported", [[], ["left"], ["left", "right"]])
def test_a_gripper_needs_no_editing(reported):
    mimic = '<mimic joint="left" multiplier="-1"/>'
    fingers = (
        part("left", "flange_link", "prismatic"),
        part("right", "flange_link", "prismatic", more=mimic),
    )
    robot = find_layout(RobotDescription(with_parts(ARM, *fingers)), names(JOINTS + reported)).robot
    assert robot.tips == ("tool0",) and list(robot.joints) == JOINTS
    assert robot.mass == pytest.approx(
        find_layout(RobotDescription(ARM), names(JOINTS)).robot.mass + 1
    )


def test_wheels_and_a_head_are_no_limbs():
    root = RobotDescription(ARM).root
    parts = part("wheel", root, "continuous"), part("neck", root), part("head", "neck_link")
    reported = names([*JOINTS, "wheel", "neck", "head"])
    assert find_layout(RobotDescription(with_parts(ARM, *parts)), reported).robot.tips == ("tool0",)


def test_an_unreported_joint_and_another_devices_joint_are_named():
    layout = find_layout(RobotDescription(ARM), names(JOINTS[:2] + JOINTS[3:]))
    assert layout.robot.tips == ("tool0",) and JOINTS[2] in layout.notes[0]
    assert "conveyor" in find_layout(RobotDescription(ARM), names([*JOINTS, "conveyor"])).notes[0]


@given(st.permutations(names(JOINTS)))
@settings(derandomize=True, max_examples=10, deadline=None)
def test_the_order_of_the_channels_does_not_count(shuffled):
    channels = find_layout(RobotDescription(ARM), shuffled).channels
    assert list(channels.state[:6]) == names(JOINTS, ["position"])
    assert list(channels.input) == names(JOINTS, ["effort"])


def test_numbered_columns_are_the_joints_in_order():
    columns = [
        f"{stem}{i}" for stem in ("q", "q_d", "dq", "tau_J", "tau_ext", "u") for i in range(6)
    ]
    channels = find_layout(RobotDescription(ARM), columns).channels
    assert (channels.state[5], channels.state[6], channels.input[0]) == ("q5", "dq0", "tau_J0")
    chosen = find_layout(RobotDescription(ARM), columns, state="q_d*", input="u*").channels
    assert (len(chosen.state), chosen.state[0], chosen.input[5]) == (6, "q_d0", "u5")


@pytest.mark.parametrize(
    ("urdf", "reported", "options", "cause"),
    [
        (ARM, names([*JOINTS[:-1], "wrist9"]), {}, "lacks the joint wrist9"),
        (ARM, names(["a", "b"]), {}, "it lacks a, b"),
        (ARM, names(JOINTS, ["position"]), {}, "no effort is reported"),
        (ARM, names(JOINTS), {"tips": ["tool"]}, "unknown tip link 'tool'"),
        (ARM, names(JOINTS), {"tips": ["tool0", "forearm_link"]}, "no reported joint of its own"),
        (re.sub("<inertial>.*?</inertial>", "", ARM, flags=re.S), names(JOINTS), {}, "no mass"),
        (with_parts(ARM, '<xacro:include filename="a"/>'), [], {}, "xacro file"),
        ('<robot xmlns:xacro="x/xacro"><xacro:arm/></robot>', [], {}, "xacro file"),
        (with_parts(ARM, part("a", "tool0", axis="${x} 0 0")), [], {}, "xacro file"),
        (with_parts(ARM, part("a", "tool0", axis="1,0,0")), [], {}, "must be 3 number"),
        (with_parts(ARM, part("a", "nowhere")), [], {}, "missing link, 'nowhere'"),
        (with_parts(ARM, part("a", "b_link"), part("b", "a_link")), [], {}, "close a loop"),
        (with_parts(ARM, '<link name="stray"/>'), [], {}, "more than one root"),
        ("<sdf/>", [], {}, "not a URDF"),
        (ARM[:500], [], {}, "not XML"),
        ("missing.urdf", [], {}, "cannot read the URDF missing.urdf"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_fault_is_named(urdf, reported, options, cause):
    with pytest.raises(RenoError, match=cause):
        find_layout(RobotDescription(urdf), reported, **options)


@given(st.integers(0, 1000))
@settings(derandomize=True, max_examples=10, deadline=None)
def test_the_expansion_is_the_slope_of_the_regressors_torque_with_a_mimic_joint(seed):
    mimic = '<mimic joint="a" multiplier="-0.7" offset="0.3"/>'
    parts = (
        part("a", "root"),
        part("m", "a_link", more=mimic),
        part("b", "m_link", "continuous", "0 0 1"),
    )
    body = RigidBody(
        RobotDescription(with_parts('<robot><link name="root"/></robot>', *parts)),
        ["a", "b"],
        ["b_link"],
    )
    q, v, a = np.random.default_rng(seed).normal(size=(3, 1, 2))

    def torque(q, v, a):
        terms = body.terms(q, np.c_[np.zeros((1, BASE)), v], np.c_[AT_REST[None], a])
        return (terms.regressor @ body.parameters.ravel())[0, BASE:]

    found, nudges, still = body.expansion(q, v), 1e-6 * np.eye(2), np.zeros((1, 2))
    slopes = np.array([torque(q + nudge, v, still) - torque(q, v, still) for nudge in nudges]).T
    assert np.allclose(
        torque(q, v, a), (found.inertia[0, BASE:, BASE:] @ a[0]) + found.bias[0, BASE:]
    )
    assert np.allclose(slopes / 1e-6, found.by_position[0, BASE:, BASE:], atol=1e-4)
    moved = (body.poses(q + nudges) - body.poses(q))[:, 0, :3, 3].T / 1e-6
    assert np.allclose(moved, found.jacobians[0, 0, :3, BASE:], atol=1e-5)
