from functools import cache

import numpy as np
import pytest

from reno_ros.errors import RenoError
from reno_ros.physics.urdf import Scenario, UrdfSimulation, own_urdf
from reno_ros.physics.urdf.nominal import NominalModel
from reno_ros.physics.urdf.skeleton import Skeleton

pytest.importorskip("mujoco")

ARM = own_urdf("arm")
GRIPPER = """
<link name="left"><visual><geometry><mesh filename="package://absent/a.stl"/></geometry></visual>
</link><link name="right"/>
<joint name="finger" type="prismatic"><parent link="tool0"/><child link="left"/></joint>
<joint name="other" type="prismatic"><parent link="tool0"/><child link="right"/>
<mimic joint="finger"/></joint></robot>
"""


@cache
def simulated(robot, seconds, **scenario):
    simulation = UrdfSimulation(own_urdf(robot), scenario=Scenario(**scenario), seed=1)
    return simulation, simulation.record(seconds)


def depths(simulation, run, surface):
    model, places = NominalModel(simulation.skeleton, simulation.drives.inertia), []
    for positions in run.recording.states[:, : len(simulation.joints)]:
        model.move(positions)
        places.append(model.tips[0].copy())
    return (surface.point - places) @ surface.normal


def spans(contacts):
    return np.flatnonzero(np.diff(contacts, prepend=0, append=0)).reshape(-1, 2)


def test_soft_surfaces_are_the_springs_that_they_claim_to_be():
    simulation, run = simulated("arm", 30, surfaces="table_and_wall")
    firsts = []
    for surface in run.surfaces:
        depth = depths(simulation, run, surface)
        rate = np.diff(depth, prepend=depth[0]) / simulation.dt
        pressed = depth > 5e-4
        firsts.append(run.recording.times[pressed][0])
        forces = run.forces[pressed, 0]
        normal = forces @ surface.normal
        # A row's force is the mean over the starts of its two physics steps.
        regressors = np.c_[depth - 0.75 * simulation.dt * rate, rate][pressed]
        fitted = np.linalg.lstsq(regressors, normal, rcond=None)[0]
        assert fitted[0] == pytest.approx(surface.stiffness, rel=0.02)
        assert fitted[1] == pytest.approx(surface.damping, rel=0.15)
        assert np.std(regressors @ fitted - normal) < 0.5
        sideways = np.linalg.norm(forces - np.outer(normal, surface.normal), axis=1)
        assert np.median(sideways / normal) == pytest.approx(surface.friction, rel=0.01)
        assert 15 < np.median(normal) < 60
    assert firsts[0] < 4 < 10 < firsts[1]
    assert 0.25 < run.contacts.mean() < 0.5
    assert not run.forces[run.contacts == 0].any()
    assert np.ptp(run.recording.states[:, :6], axis=0).min() > 0.5


def test_a_hard_surface_gives_by_micrometres_and_does_not_chatter():
    simulation, run = simulated("arm", 20, hard=True)
    depth = depths(simulation, run, run.surfaces[0])
    assert 1e-5 < np.median(depth[run.contacts[:, 0] == 1]) < 1e-4
    lengths = np.diff(spans(run.contacts[:, 0]))[:, 0] * simulation.dt
    assert lengths[lengths > 0.5].sum() > 0.98 * lengths.sum() > 4


def test_the_kinds_of_effort_describe_one_motion():
    kinds = ("command", "torque", "current", "no_gravity", "none")
    runs = {kind: simulated("arm", 1, effort=kind, delay=3)[1].recording for kind in kinds}
    simulation = simulated("arm", 1, effort="current", delay=3)[0]
    assert all(np.array_equal(run.states, runs["none"].states) for run in runs.values())
    assert runs["none"].channels.all == runs["command"].channels.all[:12]
    command, torque = runs["command"].inputs, runs["torque"].inputs
    errors = [np.std(torque[6:] - command[6 - lag : len(command) - lag]) for lag in range(6)]
    assert np.argmin(errors) == 3
    assert np.allclose(runs["current"].inputs * simulation.sensors.torque_constants, torque)
    model = NominalModel(simulation.skeleton, simulation.drives.inertia)
    gravity = [model.gravity(state[:6]) for state in runs["none"].states]
    assert np.allclose(runs["no_gravity"].inputs + gravity, command)


def test_dry_friction_sticks():
    simulation = UrdfSimulation(ARM, scenario=Scenario(surfaces="none", velocity=False))
    model = NominalModel(simulation.skeleton, simulation.drives.inertia)
    start, drives = simulation.plant.positions.copy(), simulation.drives

    def turn(share):
        """Gravity does not load the first joint. The others are held by a servo."""
        before = simulation.plant.positions[0]
        for _ in range(500):
            error = start - simulation.plant.positions - 0.02 * simulation.plant.speeds
            efforts = model.gravity(start) + 10 * simulation.skeleton.loads * error
            efforts[0] = share * drives.dry[0] - drives.offset[0]
            assert not simulation.step(efforts).velocities.size
        return abs(simulation.plant.positions[0] - before)

    turn(0.0)
    assert turn(0.5) < 1e-4 and turn(1.5) > 1e-2


def test_a_payload_has_weight_and_is_no_contact():
    plain = simulated("arm", 30, surfaces="none")[1]
    loaded = simulated("arm", 30, surfaces="none", pickup=1.0)[1]
    assert loaded.payload[[5900, 6200, 13800, 14100]].tolist() == [0, 1, 1, 0]
    assert not loaded.contacts.any() and loaded.mass == plain.mass != Skeleton(ARM).mass
    extra = (loaded.recording.inputs - plain.recording.inputs)[:, 1]
    assert not extra[:6000].any() and 2 < -extra[loaded.payload == 1].mean() < 9


@pytest.mark.parametrize("link", ["forearm_link", "tool0"])
def test_a_push_is_a_contact_with_no_force_on_the_tip(link):
    plain = simulated("arm", 30, surfaces="none")[1]
    pushed = simulated("arm", 8, surfaces="none", push=link)[1]
    start, end = spans(pushed.contacts[:, 0])[0]
    extra = np.abs(pushed.recording.inputs[:end] - plain.recording.inputs[:end])
    assert extra[:start].mean() < 0.2 and extra[start:].mean(axis=0).max() > 1
    assert not pushed.forces.any()


def test_grippers_meshes_and_continuous_joints_need_no_editing():
    urdf = ARM.replace("</robot>", GRIPPER).replace('"revolute"', '"continuous"', 1)
    simulation = UrdfSimulation(urdf)
    assert simulation.tips == ("tool0",) and len(simulation.joints) == 6
    assert simulation.record(4).contacts.any()


def test_a_quadruped_trots_and_stands_on_feet_that_carry_its_weight():
    simulation, run = simulated("quadruped", 20)
    assert run.tips == ("FL_foot", "FR_foot", "RL_foot", "RR_foot")
    down = run.contacts == 1
    assert (down[:, 0] == down[:, 3]).mean() > 0.95 > 0.5 > (down[:, 0] == down[:, 1]).mean()
    landings, lifts = spans(run.contacts[:, 0]).T * simulation.dt
    assert 0.3 <= np.median(np.diff(landings)) <= 0.6
    assert (lifts - landings)[1:].max() > 0.8 and (lifts - landings < 0.05).mean() < 0.05
    assert run.forces[..., 2].sum(axis=1).mean() == pytest.approx(9.81 * run.mass, rel=0.01)
    assert run.recording.channels.all[-1] == "/imu/linear_acceleration/z"
    assert run.recording.inputs[:, -3:].mean(axis=0) == pytest.approx([0, 0, 9.81], abs=0.15)
    assert np.linalg.norm(simulation.plant.state[:2]) > 0.3


@pytest.mark.parametrize("robot", ["arm", "quadruped"])
def test_a_robot_holds_its_pose(robot):
    simulation = UrdfSimulation(own_urdf(robot), scenario=Scenario(imu=False))
    readings = [simulation.hold() for _ in range(1000)]
    assert np.abs(readings[-1].positions - readings[0].positions).max() < 0.1
    assert np.abs(readings[-1].velocities).max() < 0.05 and not readings[-1].imu.size


def test_a_run_is_written_with_its_truth(tmp_path):
    run = simulated("arm", 20, hard=True)[1]
    run.write_csv(tmp_path / "run.csv")
    header = (tmp_path / "run.csv").read_text().partition("\n")[0].split(",")
    assert header[:2] == ["time", "/joint_states/shoulder_pan/position"]
    table = np.loadtxt(tmp_path / "run.csv", delimiter=",", skiprows=1)
    assert np.array_equal(table[:, header.index("contact_tool0")], run.contacts[:, 0])
    assert np.array_equal(table[:, header.index("force_tool0_z")], run.forces[:, 0, 2])


@pytest.mark.parametrize(
    ("urdf", "tips", "scenario", "message"),
    [
        ("arm.urdf", (), {}, "cannot read the URDF"),
        ('<robot xmlns:x="http://ros.org/wiki/xacro"><x:arm/></robot>', (), {}, "xacro"),
        (ARM.replace("<mass", "<weight"), (), {}, "no mass"),
        (ARM.replace('xyz="0 0 0.4"', 'xyz="0 0"'), (), {}, "must be 3 number"),
        (ARM, ["tool"], {}, "unknown link 'tool'.*tool0"),
        (ARM, ["tool0", "hand_link"], {}, "one tip for an arm or four"),
        (ARM, ["upper_arm_link"], {}, "at least 3"),
        (ARM, (), {"push": "base_link"}, "no joint moves it"),
        (ARM, (), {"effort": "volts"}, "unknown effort"),
        (own_urdf("quadruped"), (), {"surfaces": "none"}, "has a floor"),
        (own_urdf("quadruped"), ["FL_foot"] * 4, {}, "share no joint"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_simulated_is_named(urdf, tips, scenario, message):
    with pytest.raises(RenoError, match=message):
        UrdfSimulation(urdf, tips, Scenario(**scenario))
