"""Contacts, forces and surfaces of a simulated arm that differs from its URDF."""

from dataclasses import replace

import numpy as np
import pytest
from robots import ARM, edited, force_error, judged, model_of, run_of, scores

from reno_ros import identify
from reno_ros.body.description import RobotDescription
from reno_ros.body.readings import AT_TIP, unseen_direction
from reno_ros.body.summary import joint_changes
from reno_ros.switched.model.tracker import Tracker


def assert_same_surface(found, truth):
    assert np.degrees(np.arccos(min(found.normal @ truth.normal, 1))) < 1
    assert abs(truth.normal @ (found.point - truth.point)) < 1e-3
    assert found.friction == pytest.approx(truth.friction, rel=0.1)


@pytest.mark.parametrize(
    ("scenario", "effort"),
    [
        ({}, "torque"),
        ({"effort": "no_gravity", "seed": 2}, "no_gravity"),
        ({"rate": 1000.0, "delay": 6, "velocity": False, "seed": 3}, "torque"),
    ],
)
def test_contact_force_surface_and_delay(scenario, effort):
    run, model, found = judged(**scenario)
    assert scores(run.contacts, found.contacts)[0] > 0.98 and force_error(run, found.forces) < 0.08
    (surface,) = model.surfaces
    assert_same_surface(surface, run.surfaces[0])
    assert surface.stiffness == pytest.approx(run.surfaces[0].stiffness, rel=0.1)
    assert model.body.effort == effort and model.certificate.verdict == "yes"
    assert model.sampling.delay == pytest.approx(scenario.get("delay", 1), abs=0.7)


def test_the_stated_uncertainty_covers_the_error():
    run, _, found = judged()
    touching = found.contacts & (run.contacts > 0)
    errors = (found.forces - run.forces)[touching]
    scores = errors**2 / np.diagonal(found.covariances[touching], axis1=1, axis2=2)
    assert (scores < 9).mean() > 0.97 and np.median(scores) > 0.05


def test_currents_give_contact_and_the_torque_constants():
    run, model, found = judged(effort="current")
    assert model.body.effort == "current" and scores(run.contacts, found.contacts)[0] > 0.96
    assert force_error(run, found.forces) < 0.25
    assert all(2.5 < change.gain < 18 for change in joint_changes(model.body)[:5])


def test_a_hard_surface_gets_a_lower_bound():
    run, model, found = judged(hard=True)
    (surface,) = model.surfaces
    assert scores(run.contacts, found.contacts)[0] > 0.96
    assert surface.is_hard and 5e4 < surface.stiffness < run.surfaces[0].stiffness
    assert "stiffness at least" in model.summary()
    assert_same_surface(surface, run.surfaces[0])


def test_a_table_and_a_wall_are_two_modes_of_one_contact_state():
    run, model, _ = judged(surfaces="table_and_wall", seconds=30)
    for surface, truth in zip(model.surfaces, run.surfaces, strict=True):
        assert_same_surface(surface, truth)
    modes = model.predict(run.recording).modes
    assert model.contacts.tolist() == [0, 1, 1, 1]
    assert min((modes == 2).sum(), (modes == 3).sum()) > 10 * (modes == 1).sum()


def test_a_load_is_followed_and_is_no_contact():
    run, model, found = judged(surfaces="none", pickup=1.0, seconds=34)
    assert found.contacts.mean() < 0.005 and not model.surfaces
    assert np.percentile(np.abs(found.loads[:, 0, 0] - run.payload), 95) < 0.1


def test_a_load_is_followed_by_a_model_that_never_saw_one():
    run = run_of(surfaces="none", pickup=1.0, seconds=34)
    found = identify(run.recording[:5500], urdf=ARM).predict(run.recording).tips
    assert found.contacts.mean() < 0.01 and found.loads[10_000, 0, 0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("pushed", "links"), [("forearm_link", {1, 2}), ("tool0", {5})])
def test_a_touch_elsewhere_or_a_twist_is_contact_and_names_a_link(pushed, links):
    run, model, found = judged(push=pushed, surfaces="none")
    assert scores(run.contacts, found.contacts)[0] > 0.85 and not model.surfaces
    places = found.places[found.contacts & (run.contacts > 0)]
    assert np.isin(places, list(links)).mean() > 0.7
    _, _, pressing = judged()
    assert (pressing.places[pressing.contacts] == AT_TIP).mean() > 0.99


def test_a_stretched_arm_cannot_feel_along_itself():
    run, model, found = judged()
    body, limb = model.body.robot.body, model.body.robot.limbs[0]
    assert not unseen_direction(found.covariances[5000, 0], limb.force).any()
    random = np.random.default_rng(0)
    pose = run.recording.states[0, :6]
    for spread in np.geomspace(1, 1e-3, 60):  # Reach as high as it can.
        tried = np.r_[pose[None], pose + spread * random.normal(size=(50, 6))]
        pose = tried[body.poses(tried)[:, 0, 2, 3].argmax()]

    def stretch(states, inputs):
        states[:] = np.r_[pose, np.zeros(6)] + 1e-6 * random.normal(size=states.shape)
        inputs[:] = model.body.dynamics.holding(states[0]) + 0.01 * random.normal(size=inputs.shape)

    covariance = model.predict(edited(run.recording[:100], stretch)).tips.covariances[-1, 0]
    assert unseen_direction(covariance, limb.force)[2] > 0.95


def test_a_joint_that_wraps_and_an_idle_velocity_change_nothing():
    run, _, found = judged()

    def wrap(states, inputs):
        states[:, 0] = states[:, 0] % (2 * np.pi)
        states[:, 6:] = 0

    recording = edited(run.recording, wrap)
    assert np.ptp(recording.states[:, 0]) > 6
    again = identify(recording, urdf=ARM).predict(recording).tips
    assert (again.contacts == found.contacts).mean() > 0.999


@pytest.mark.parametrize(
    "fault", ["frozen efforts", "frozen driver", "encoder glitch", "effort glitch", "gap"]
)
def test_a_faulty_sensor_is_never_valid(fault):
    recording, rows = run_of().recording[:3000], slice(1100, 1400)

    def spoil(states, inputs):
        if fault.startswith("frozen"):
            inputs[1000:] = inputs[1000]
        if fault == "frozen driver":
            states[1000:] = states[1000]
        states[1099, 1] += 0.05 * (fault == "encoder glitch")
        inputs[1099, 1] += 1e4 * (fault == "effort glitch")

    spoiled = edited(recording, spoil)
    if fault == "gap":
        spoiled = replace(spoiled, times=spoiled.times + 0.5 * (np.arange(3000) >= 1100))
    if not fault.startswith("frozen"):
        rows = slice(1100, 1115)
    assert model_of().predict(recording).valid[rows].all()
    found = model_of().predict(spoiled)
    assert not found.valid[rows].any() and found.valid[-500:].all() != fault.startswith("frozen")


@pytest.mark.parametrize("factor", [0.001, 0.5, 2.0])
def test_a_stream_at_another_rate_is_never_valid(factor):
    recording, model = run_of().recording[:1000], model_of()
    rows = factor * recording.times, recording.states, recording.applied
    assert Tracker(model.channels, model).push(*rows)[0].statuses[100:].all()


def test_the_urdf_of_another_arm_gives_no_valid_answer():
    other = ARM.replace('<axis xyz="0 1 0"/>', '<axis xyz="1 0 0"/>', 1)
    assert other != ARM
    model = identify(run_of().recording, urdf=other)
    assert model.predict(run_of().recording).valid.mean() < 0.05
    assert not model.fit_for_control and "No answer is valid" in model.summary()


def test_an_arm_that_never_moved_is_not_fit_for_control():
    random = np.random.default_rng(0)

    def rest(states, inputs):
        states[:] = states[0] * (np.arange(12) < 6) + 1e-5 * random.normal(size=states.shape)
        inputs[:] = model_of().body.dynamics.holding(states[0]) + 0.05 * random.normal(
            size=inputs.shape
        )

    model = identify(edited(run_of().recording[:3000], rest), urdf=ARM)
    assert model_of().fit_for_control and "its inputs were not excited" in model.unfit_reasons


def test_the_real_franka_runs(recordings):
    from benchmarks.full_size.runs import recorded

    urdf, found = recordings / "full_size/panda.urdf", []
    for log in sorted((recordings / "franka_touch").glob("*.csv")):
        case = recorded(log, urdf)
        model = identify(log, urdf=urdf)
        answers = model.predict(log)
        assert not model.surfaces and answers.valid.mean() > 0.9
        found.append(scores(case.contacts, answers.tips.contacts))
    assert np.mean(found) > 0.93


def test_a_tool_that_the_urdf_lacks_is_found_by_its_touches():
    run, tool = run_of(), RobotDescription(ARM).path("tool0")[-1].origin[:3]
    model = identify(run.recording, urdf=ARM, tips=["flange_link"])
    assert np.linalg.norm(tool) > 0.05 and np.allclose(model.body.tool_points, tool, atol=0.008)
    assert force_error(run, model.predict(run.recording).tips.forces) < 0.08
    assert model.surfaces[0].stiffness == pytest.approx(run.surfaces[0].stiffness, rel=0.1)
    assert "through a tool" in model.summary() and model_of().body.tool_points is None


@pytest.mark.parametrize("factor", [-1.0, 100.0])
def test_efforts_of_another_sign_or_unit_are_currents(factor):
    run = run_of()
    recording = replace(run.recording, inputs=factor * run.recording.inputs)
    model = identify(recording, urdf=ARM)
    assert model.body.effort == "current"
    assert force_error(run, model.predict(recording).tips.forces) < 0.2


@pytest.mark.parametrize("joints", [[1, 2], [0, 1, 2, 3, 4, 5]])
def test_efforts_that_are_noise_give_no_valid_answer(joints):
    def spoil(states, inputs):
        inputs[:, joints] = np.random.default_rng(0).normal(size=(len(inputs), len(joints)))

    recording = edited(run_of().recording, spoil)
    assert not identify(recording, urdf=ARM).predict(recording).valid.any()
