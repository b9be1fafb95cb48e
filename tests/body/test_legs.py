"""Every foot of a quadruped, in one model."""

from dataclasses import replace

import numpy as np
import pytest
from robots import QUADRUPED, edited, judged, run_of, scores

from reno_ros import identify
from reno_ros.body.rigid_body import GRAVITY


@pytest.mark.parametrize(
    "scenario", [{"effort": "torque"}, {"effort": "command", "imu": False, "seed": 2}]
)
def test_each_foot_and_the_weight(scenario):
    run, model, found = judged(QUADRUPED, seconds=10, **scenario)
    assert scores(run.contacts, found.contacts).min() > 0.96
    carried = np.nanmean(found.forces[..., 2].sum(axis=1)) / GRAVITY
    assert carried == pytest.approx(run.mass, rel=0.05)
    answers = model.predict(run.recording)
    assert (answers.contacts == found.contacts @ [1, 2, 4, 8])[1:].all()
    assert answers.valid.mean() > 0.98 and not model.fit_for_control


def test_a_robot_that_only_stands_is_on_its_feet():
    run = run_of(QUADRUPED, seconds=10, effort="torque")
    assert run.contacts[100:500].all()
    rows = np.tile(np.r_[200:450, 448:200:-1], 5)

    def stand(states, inputs):
        states[:], inputs[:] = run.recording.states[rows], run.recording.inputs[rows]

    standing = edited(run.recording[: len(rows)], stand)
    assert identify(standing, urdf=QUADRUPED).predict(standing).tips.contacts[50:].all()


@pytest.mark.parametrize("effort", ["none", "zeros"])
def test_with_no_effort_the_feet_come_from_their_motion(effort):
    run = run_of(QUADRUPED, seconds=10, effort="none" if effort == "none" else "torque")
    recording = edited(run.recording, lambda states, inputs: inputs[:, :-6].fill(0))
    model = identify(recording, urdf=QUADRUPED)
    found = model.predict(recording).tips
    assert scores(run.contacts, found.contacts).min() > 0.92
    assert np.isnan(found.forces).all() and "no efforts" in model.summary()


@pytest.mark.parametrize("factor", [0.0, -1.0, 1 / GRAVITY])
def test_an_imu_that_does_not_read_gravity_is_not_used(factor):
    run = run_of(QUADRUPED, seconds=10, effort="none")
    recording = replace(run.recording, inputs=factor * run.recording.inputs)
    model = identify(recording, urdf=QUADRUPED)
    assert scores(run.contacts, model.predict(recording).tips.contacts).min() > 0.92
    assert "IMU does not read gravity" in model.summary()


def test_a_dead_imu_is_never_valid():
    run, model, _ = judged(QUADRUPED, seconds=10, effort="torque")

    def freeze(states, inputs):
        inputs[2000:, -6:] = inputs[2000, -6:]

    assert not model.predict(edited(run.recording, freeze)).valid[2100:].any()


def test_the_real_go1(recordings):
    from benchmarks.full_size.runs import recorded

    case = recorded(recordings / "go1_trot/trot.csv", recordings / "go1_trot/go1.urdf")
    found = identify(case.recording, urdf=case.urdf).predict(case.recording).tips
    assert scores(case.contacts, found.contacts).min() > 0.92
