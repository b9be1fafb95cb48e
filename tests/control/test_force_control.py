"""Our own arm under force control, in simulated time. Forces are the simulator's."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from robots import ARM
from scipy.spatial.transform import Rotation

from reno_ros import RenoError, SwitchedModel
from reno_ros.control.arm.task import ArmStage
from reno_ros.control.reference import Reference
from reno_ros.control.supervisor import Phase
from reno_ros.demo.arm_rig import ArmRig
from reno_ros.demo.wipes import FORCE, RATE, table_centre, table_path
from reno_ros.physics.urdf import Scenario, UrdfSimulation
from reno_ros.switched.model.file import model_json

INTERFACES = ["effort", "position"]
ELBOW = 3


def simulation():
    return UrdfSimulation(ARM, (), Scenario(rate=RATE, effort="torque"), 3)


def short_path(rig, length=0.08):
    return table_centre(rig.simulation) + np.outer([0, 1], [0, length, 0]) - [0, 0, 0.025]


@cache
def first_wipe():
    rig = ArmRig(simulation(), ARM)
    rig.start()
    return rig, rig.wipe(table_path(rig.simulation))


def enabled(interface="effort", **settings):
    """The same arm and table, from the file of the first wipe's model."""
    model = SwitchedModel.from_json(model_json(first_wipe()[0].law.model))
    rig = ArmRig(simulation(), ARM, model, command_interface=interface, **settings)
    rig.start()
    return rig


def sliding(interface, **settings):
    rig = enabled(interface, approach_speed=0.03, **settings)
    rig.law.follow_path(short_path(rig, 0.15))
    rig.run_to(ArmStage.SLIDING)
    rig.run(0.2)
    return rig


def outcome(rig, seconds=1.5):
    """Run on. Return the highest force and the fastest tip, having checked that it ends at rest."""
    first = len(rig.forces)
    rig.run(seconds)
    speeds = np.linalg.norm(np.diff(rig.points[first:], axis=0), axis=1) * RATE
    assert rig.supervisor.phase is Phase.SAFE and rig.supervisor.is_fault and speeds[-1] < 0.005
    return np.linalg.norm(rig.forces[first:], axis=1).max(), speeds.max()


def test_an_unknown_table_is_found_and_wiped():
    rig, wipe = first_wipe()
    stages = [stage.value for stage in dict.fromkeys(rig.stages)]
    assert stages[2:] == ["moving", "approaching", "probing", "lifting", "landing", "sliding"]
    assert wipe.force_error < 0.6 and wipe.path_error < 0.002 and wipe.overshoot < 0.1
    assert np.linalg.norm(rig.forces, axis=1).max() < 1.4 * FORCE and not rig.forces[-1].any()
    swung = np.array(rig.points)[np.equal(rig.stages, ArmStage.CALIBRATING)]
    assert 0.03 < np.linalg.norm(swung - swung[0], axis=1).max() < rig.settings.free_radius


def test_another_plane_through_the_same_place_is_not_taken_for_the_table():
    task = first_wipe()[0].law.activity.task
    table, turn = task.surface, Rotation.from_rotvec([0.7, 0, 0])
    stray = replace(table, normal=turn.apply(table.normal), seconds=2 * table.seconds)
    refitted = replace(table, point=table.point + 1e-4 * table.normal)
    assert task.surface_in((stray, refitted)) is refitted and task.surface_in((stray,)) is None


def test_a_model_that_shows_the_dynamics_badly_gives_only_its_surfaces():
    rig = enabled()
    own = rig.law.model
    (table,) = own.surfaces
    raised = replace(table, point=table.point + 0.05 * table.normal)
    dull = replace(
        own,
        quality=replace(own.quality, inputs_excited=False),
        body=replace(own.body, surfaces=(raised,)),
    )
    other_tool = replace(own, body=replace(dull.body, tool_points=np.array([[0, 0, 0.2]])))
    rig.supervisor.offer(other_tool)
    assert rig.law.model is own
    rig.supervisor.offer(dull)
    assert rig.law.model.fit_for_control and rig.law.model.surfaces == (raised,)


def test_position_commands_in_another_order_and_a_second_path_with_another_force():
    rig = enabled("position", joints=tuple(sorted(simulation().joints)))
    assert rig.wipe(short_path(rig)).force_error < 3
    first = len(rig.stages)
    rig.law.press_with(12.0)
    wipe = rig.wipe(short_path(rig)[::-1])
    assert ArmStage.APPROACHING not in rig.stages[first:]
    assert wipe.forces[wipe.times < wipe.ends][-100:].mean() == pytest.approx(12, abs=1.5)


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_table_that_rises_by_2_cm_under_the_tip(interface):
    rig, steps = sliding(interface), round(0.2 * RATE)
    for _ in range(steps):
        rig.simulation.plant.shift_surface(0, np.array([0, 0, 0.02 / steps]))
        rig.step()
    rig.run(2.5)
    # A rigid arm would meet over 100 N.
    assert np.linalg.norm(rig.forces, axis=1).max() < 3 * FORCE and not rig.forces[-1].any()
    assert rig.law.activity.task.surface is None


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_table_that_was_raised_by_2_cm_before_the_landing(interface):
    rig = enabled(interface, approach_speed=0.03)
    rig.law.follow_path(short_path(rig))
    rig.run_to(ArmStage.LANDING)
    rig.simulation.plant.shift_surface(0, np.array([0, 0, 0.02]))
    assert outcome(rig)[0] < 2.5 * FORCE and not rig.forces[-1].any()
    assert "nearer than it was" in rig.supervisor.reason
    rig.supervisor.enable()
    rig.law.follow_path(short_path(rig) + np.array([0, 0, 0.02]))
    rig.run_to(ArmStage.APPROACHING)


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_table_that_is_taken_away(interface):
    rig = sliding(interface)
    first, height = len(rig.points), rig.points[-1][2]
    rig.simulation.plant.shift_surface(0, np.array([0, 0, -1.0]))
    assert outcome(rig)[1] < 0.5 and "the surface has gone" in rig.supervisor.reason
    assert np.array(rig.points[first:])[:, 2].min() > height - 0.025


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_push_on_the_elbow(interface):
    rig = sliding(interface)
    before = rig.simulation.plant.positions[0]
    rig.simulation.plant.push_on(ELBOW, np.array([20.0, 40.0, 10.0]))
    assert outcome(rig)[0] < 2 * FORCE and "something touches" in rig.supervisor.reason
    # Under effort commands it gives way, and a servo holds its place.
    assert (rig.simulation.plant.positions[0] - before > 0.1) == (interface == "effort")


def test_a_force_above_the_limit():
    rig = sliding("effort", force_limit=25.0)
    rig.simulation.plant.shift_surface(0, np.array([0, 0, 0.003]))
    outcome(rig)
    assert "its limit is 25 N" in rig.supervisor.reason and not rig.forces[-1].any()


@pytest.mark.parametrize(
    ("shift", "settings", "reason"),
    [
        ([0, 0, 0.1], {"search_distance": 0.02}, "no surface within"),
        ([1, 0, 0.2], {"path_speed": 0.3}, "reach|limit|too fast"),
    ],
)
def test_a_path_that_cannot_be_followed(shift, settings, reason):
    rig = enabled(**settings)
    rig.law.follow_path(short_path(rig) + shift)
    with pytest.raises(RenoError, match=reason):
        rig.run_to(ArmStage.SLIDING)
    assert outcome(rig, 1.0)[0] == 0


def test_an_empty_path_cancels_and_then_a_joint_reference_is_followed_to_the_urdfs_limit():
    rig = sliding("effort")
    rig.law.follow_path([])
    rig.run_to(ArmStage.HOLDING)
    assert not rig.forces[-1].any()
    before = rig.simulation.plant.positions.copy()
    goal = [[before[1] - 0.2, 10.0]]
    rig.supervisor.follow(Reference(["shoulder_lift", "wrist_roll"], [rig.time + 1], goal))
    rig.run(3.0)
    after = rig.simulation.plant.positions
    assert rig.supervisor.phase is Phase.TRACKING and 2.8 < after[5] < 3.0
    assert after[:5] - before[:5] == pytest.approx([0, -0.2, 0, 0, 0], abs=0.003)


def test_a_calibration_that_meets_the_table_stops():
    rig = enabled(free_radius=0.2)
    rig.simulation.plant.shift_surface(0, np.array([0, 0, rig.points[-1][2] - 0.08]))
    rig.supervisor.disable()
    rig.supervisor.excite()
    rig.run(6.0, lambda: rig.supervisor.is_fault)
    assert "met something" in rig.supervisor.reason
    assert np.linalg.norm(rig.forces, axis=1).max() < 4 * FORCE


def test_an_arm_that_has_only_rested_is_not_enabled():
    rig = ArmRig(simulation(), ARM)
    rig.run(2.0)
    with pytest.raises(RenoError, match=r"not excited.*~/excite"):
        rig.supervisor.enable()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gravity_compensation": ""}, "gravity_compensation has no safe default"),
        ({"force_limit": 10.0}, "force_limit must be above force"),
        ({"direction": (0.0, 0.0, 0.0)}, "direction must be"),
        ({"command_interface": "velocity"}, "effort or position"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(RenoError, match=message):
        ArmRig(simulation(), ARM, **settings)


def test_the_limits_are_the_urdfs_unless_narrower_ones_are_given():
    limits = enabled(input_max=(100.0,)).law.limits
    assert limits.input_min.tolist() == [-120, -120, -80, -30, -30, -20]
    assert limits.input_max.tolist() == [100, 100, 80, 30, 30, 20]
    assert limits.state_max[:6].tolist() == [3, 2, 2.8, 3, 2.1, 3]


def test_bad_requests_are_refused():
    law = enabled(force_limit=30.0).law
    for request, message in (
        (lambda: law.follow_path([[0, 0, np.nan]]), "finite"),
        (lambda: law.follow_path([[0.5, 0, 0.2]], "map"), "in the frame base_link"),
        (lambda: law.press_with(35.0), "under force_limit"),
        (lambda: law.press_with(np.nan), "above 0"),
    ):
        with pytest.raises(RenoError, match=message):
            request()
