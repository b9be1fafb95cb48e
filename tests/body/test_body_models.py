"""A model with a URDF is still a `SwitchedModel`: it rolls out, saves, verifies and learns live."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from robots import ARM, QUADRUPED, edited, model_of, run_of, scores

from reno_ros import OnlineIdentifier, RenoError, SwitchedModel, identify
from reno_ros.body.surface_fitting import SurfaceFinder
from reno_ros.body.touches import Skim
from reno_ros.cli.main import main
from reno_ros.control.control_model import refuse_body
from reno_ros.signals.cleaning import moving_steps
from reno_ros.switched.body_fitting import certified_body
from reno_ros.switched.certification.body import certified_surfaces
from reno_ros.switched.certification.tree import TreeCounts
from reno_ros.switched.model.checksum import checksum
from reno_ros.switched.model.file import model_json
from reno_ros.switched.settings import IdentifySettings


def test_it_predicts_through_contact():
    run, model = run_of(), model_of()
    states, rows = run.recording.states, np.flatnonzero(run.contacts[25:, 0]) + 25
    predicted = model.predict(run.recording, 25).states
    ours, holding = (
        np.linalg.norm((guess - states[rows]) / states.std(axis=0))
        for guess in (predicted[rows], states[rows - 25])
    )
    assert ours < holding / 2


@pytest.mark.parametrize("has_stages", [False, True])
def test_the_linearisation_reproduces_a_landing(has_stages):
    run, model = run_of(), model_of()
    row = run.contacts[:, 0].argmax() - 15
    state, inputs = run.recording.states[row], run.recording.inputs[row : row + 40]
    if has_stages:
        state = np.r_[state, run.recording.inputs[row - 1]]
    else:
        model = model.undelayed
    A, B, c, (states, modes) = model.linearise(state, inputs)
    assert modes[0] == 0 and modes[-1] == 2 and states.shape == (41, len(state))
    stepped = (A @ states[:-1, :, None] + B @ inputs[..., None])[..., 0] + c
    assert np.abs(stepped - states[1:]).max() < 2e-3
    batch = model.rollout(np.tile(state, (2, 3, 1)), inputs)
    assert np.allclose(batch.states, states) and batch.modes.shape == (2, 3, 40)


def test_the_modes_follow_the_pose():
    run, model = run_of(), model_of().undelayed
    row = run.contacts[:, 0].argmax() + 200
    state, effort = run.recording.states[row], run.recording.inputs[row]

    def error(mode):
        return np.abs(
            mode.A @ state + mode.B @ effort + mode.c - model.rollout(state, [effort]).states[1]
        ).max()

    here = model.at(state).modes
    assert 5 * error(here[2]) < min(error(here[0]), error(model.modes[2]))
    with pytest.raises(RenoError, match="without a URDF"):
        refuse_body(model)


@pytest.mark.parametrize(
    "scenario", [{}, {"urdf": QUADRUPED, "seconds": 10, "effort": "none"}], ids=["arm", "legs"]
)
def test_a_file_gives_the_same_answers(tmp_path, scenario):
    model, recording = model_of(**scenario), run_of(**scenario).recording[:2000]
    model.save(tmp_path / "model.json")
    loaded = SwitchedModel.load(tmp_path / "model.json")
    before, after = (each.predict(recording, 5) for each in (model, loaded))
    assert np.allclose(before.states, after.states, equal_nan=True)
    assert np.allclose(before.tips.forces, after.tips.forces, equal_nan=True)
    assert np.allclose(loaded.matrices, model.matrices) and loaded.summary() == model.summary()


@pytest.mark.parametrize(
    "change",
    [
        lambda body: body.update(urdf="/etc/hostname"),
        lambda body: body.update(joints=body["joints"][::-1]),
        lambda body: body.update(limbs=[]),
        lambda body: body["limbs"][0].update(doubt=[[1.0]]),
        lambda body: body["surfaces"][0].update(normal=[0, 0, 0]),
        lambda body: body["sensing"].update(lag=1e9),
    ],
)
def test_a_body_that_is_not_whole_is_refused(change):
    content = json.loads(model_json(model_of()))
    change(content["body"])
    with pytest.raises(RenoError, match="not a valid model"):
        SwitchedModel.from_json(json.dumps(content | {"sha256": checksum(content)}))


def test_the_command_line(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_of().write_csv("run.csv")
    (tmp_path / "arm.urdf").write_text(ARM.replace("tool0", "tool<i>0".replace("<", "&lt;")))
    words = ["identify", "run.csv", "--urdf", "arm.urdf", "--out", "m.json", "--report", "r.html"]
    assert main([*words, "--json"]) == 0
    (surface,) = json.loads(capsys.readouterr().out)["surfaces"]
    assert {"tip", "normal", "point", "stiffness", "friction"} <= surface.keys()
    page = (tmp_path / "r.html").read_text()
    assert "What calibration changed" in page and "tool&lt;i&gt;0" in page and "<i>" not in page
    assert main(["predict", "m.json", "run.csv", "--out", "p.csv"]) == 0
    with open("p.csv") as file:
        header, *rows = csv.reader(file)
    own = ["contact", "probability", "force/x", "force/y", "force/z"]
    assert header[16:22] == ["probability", *(f"tool<i>0/{name}" for name in own)]
    assert scores(run_of().contacts[1:], np.array([[int(row[17])] for row in rows[1:]]))[0] > 0.98
    assert main(["verify", "m.json", "run.csv"]) == 0
    assert main([*words[:5], "arm.urdf"]) == 1 and "also an input" in capsys.readouterr().err
    assert main(["identify", "run.csv", "--out", "m.json"]) == 1
    assert "no robot_description" in capsys.readouterr().err


@pytest.mark.parametrize(("fault", "cause"), [("table", "lie on no surface"), ("efforts", "")])
def test_verify_fails_a_moved_table_and_other_efforts(tmp_path, capsys, fault, cause):
    run, model = run_of(), model_of()
    if fault == "table":
        (table,) = model.surfaces
        moved = replace(table, point=table.point + 0.005 * table.normal)
        model = replace(model, body=replace(model.body, surfaces=(moved,)))
    else:
        run = replace(run, recording=edited(run.recording, lambda _, u: np.multiply(u, 1.5, out=u)))
    model.save(tmp_path / "m.json")
    run.write_csv(tmp_path / "run.csv")
    assert main(["verify", str(tmp_path / "m.json"), str(tmp_path / "run.csv")]) == 1
    assert cause in capsys.readouterr().err


def test_the_tree_repairs_a_surface_that_is_a_little_off_and_no_other():
    model = model_of()
    skim, (table,) = (
        Skim.of(model.body, moving_steps([run_of().recording], True)[0]),
        model.surfaces,
    )
    sunk = replace(table, point=table.point - table.tolerance / table.stiffness * table.normal)
    counts = TreeCounts()
    (repaired,), left_out, samples = certified_surfaces(skim, [sunk], 0.02, counts)
    assert counts.repairs and left_out <= 0.02 * samples and repaired is not sunk
    tilted = replace(table, normal=np.array([0, 0.6, 0.8]))
    (kept,), left_out, samples = certified_surfaces(skim, [tilted], 0.02, counts)
    assert kept is tilted and left_out > samples / 2


def test_a_surface_that_the_tip_passes_through_is_retired():
    model, (table,) = model_of(), model_of().surfaces
    skim = Skim.of(model.body, moving_steps([run_of().recording], True)[0])
    nothing = skim.touches(0).take(np.zeros(0, int))
    for depth, is_active in ((-0.02, True), (0.02, False)):
        free = np.tile(table.point - depth * table.normal, (50, 1))
        (kept,) = SurfaceFinder(model.body.robot.limbs[0], nothing, free, 0.01, 1.0).surfaces(
            [table]
        )
        assert kept.active == is_active


@pytest.mark.parametrize(("length", "is_kept"), [(0.001, True), (0.25, False)])
def test_a_surface_that_another_tool_point_placed_is_retired(length, is_kept):
    model, (table,) = model_of(), model_of().surfaces
    far = replace(table, point=table.point - 0.25 * table.normal)
    last = replace(model.body, surfaces=(far,), tool_points=np.array([[0, 0, length]]))
    steps = moving_steps([run_of().recording], True)[0]
    found = certified_body(
        Skim.of(model.body, steps), steps, IdentifySettings(), TreeCounts(), last
    )
    assert sum(each.active for each in found[0].surfaces) == 1 + is_kept


def replay(identifier, recording):
    rows = zip(recording.times, recording.states, recording.applied, strict=True)
    return [identifier.update(*row) for row in rows]


def test_live_it_is_as_good_after_three_touches_and_adds_the_wall():
    run, offline = (made(surfaces="table_and_wall", seconds=30) for made in (run_of, model_of))
    recording = run.recording
    # Any order of channels will do.
    channels = replace(recording.channels, state=recording.channels.state[::-1])
    with OnlineIdentifier(channels.state, channels.input, urdf=ARM, background=False) as identifier:
        answers = replay(identifier, recording.select(channels))
        assert len(identifier.model.surfaces) == 2 and identifier.tips.forces.shape == (1, 1, 3)
    modes, contacts = np.array([answer[:2] for answer in answers]).T
    later = slice(np.flatnonzero(np.diff(run.contacts[:, 0]) < 0)[2], None)
    best = scores(run.contacts[later], offline.predict(recording).tips.contacts[later])
    assert scores(run.contacts[later], contacts[later, None]) > best - 0.02
    assert 0 < (modes == 2).argmax() < (modes == 3).argmax()
    trusted = np.array([answer.valid for answer in answers])
    assert (contacts == run.contacts[:, 0])[trusted].mean() > 0.97


def test_a_stored_calibration_outlasts_a_short_window():
    model, recording = model_of(), run_of().recording
    with OnlineIdentifier(model.channels.state, model.channels.input, model, False) as identifier:
        assert replay(identifier, recording[:1000])[50].valid and identifier.revision > 1
        assert identifier.model.body.calibrations is model.body.calibrations
        assert identifier.model.quality is model.quality
        assert len(identifier.model.surfaces) == 1


def test_a_table_as_people_save_it(tmp_path):
    path = tmp_path / "run.csv"
    run_of().write_csv(path)
    header, _, body = path.read_text().partition("\n")
    path.write_text(f"{header.replace('/joint_states/', '').replace('_', ' ').title()}\n{body}")
    assert len(identify(path, urdf=ARM).surfaces) == 1
    # A column that cannot be read must not pass for a joint that is not reported.
    path.write_text(header + "\n" + re.sub(r"(?<=,)-([^,\n]+)", r"(\1)", body))
    with pytest.raises(RenoError, match="is not a number"):
        identify(path, urdf=ARM)
    path.write_text(header + "\n")
    with pytest.raises(RenoError, match="no number under its header"):
        identify(path, urdf=ARM)
