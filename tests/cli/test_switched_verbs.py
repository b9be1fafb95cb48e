import csv
import json

import numpy as np
import pytest
from systems import INPUT, STATE, cart, write_csv

from reno_ros import Recording, SwitchedModel, solve

CHANNELS = "--state", "/joint_states/*/position,/joint_states/*/velocity", "--input", "*effort"


@pytest.fixture
def log(tmp_path):
    return write_csv(tmp_path / "cart.csv", cart().recording)


@pytest.fixture
def model(tmp_path, cart_model):
    cart_model.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_channels_lists_the_columns(reno, log):
    assert reno("channels", log, "--json").data["channels"] == [*STATE, *INPUT]


def test_identify_writes_the_same_model_as_python_and_a_report(reno, log, tmp_path, cart_model):
    out, report = tmp_path / "new.json", tmp_path / "report.html"
    result = reno("identify", log, *CHANNELS, "--out", out, "--report", report, "--json")
    assert (result.data["verdict"], result.data["contact_states"]) == ("yes", 2)
    np.testing.assert_array_equal(SwitchedModel.load(out).matrices, cart_model.matrices)
    page = report.read_text()
    assert page.count('src="data:image/svg') == 4 and 'src="http' not in page
    assert "× better" in page


def test_the_report_says_when_switching_does_not_help(reno, tmp_path):
    log = write_csv(tmp_path / "free.csv", cart(800, walls=()).recording)
    report = tmp_path / "report.html"
    reno("identify", log, *CHANNELS, "--modes", 2, "--out", tmp_path / "m.json", "--report", report)
    assert "no better than one mode" in report.read_text()


def test_predict_writes_a_row_for_each_row(reno, model, tmp_path, cart_model):
    recording = cart(300, seed=2).recording
    recording.times[:] += 1.7e9
    log, out = write_csv(tmp_path / "later.csv", recording), tmp_path / "out.csv"
    assert reno("predict", model, log, "--out", out, "--horizon", 3).status == 0
    rows = list(csv.DictReader(out.open()))
    bands = [f"{name}/band" for name in STATE]
    assert list(rows[0]) == ["time", "mode", "contact", "valid", *STATE, "probability", *bands]
    assert [float(row["time"]) for row in rows] == recording.times.tolist()
    assert [row[STATE[0]] == "" for row in rows[:4]] == [True, True, True, False]
    expected = cart_model.predict(recording, 3)
    assert [int(row["contact"]) for row in rows[1:]] == expected.contacts[1:].tolist()
    assert [float(row[STATE[1]]) for row in rows[3:]] == expected.states[3:, 1].tolist()


def test_channel_names_stay_text(reno, tmp_path):
    run, names = cart(600).recording, ["=1+1", "<script>$x$"]
    log = write_csv(tmp_path / "odd.csv", Recording.from_arrays(run.times, run.states, None, names))
    model, report, out = (tmp_path / name for name in ("m.json", "r.html", "o.csv"))
    reno("identify", log, "--state", ",".join(names), "--out", model, "--report", report)
    reno("predict", model, log, "--out", out)
    assert "<script>" not in report.read_text()
    assert next(csv.reader(out.open()))[4:6] == ["'=1+1", "<script>$x$"]


def test_verify_says_what_it_left_out_and_can_fail(reno, model, log, tmp_path):
    alone = reno("verify", model)
    assert alone.status == 0 and "Not checked" in alone.out
    stated = json.loads(model.read_text())["certificate"]
    assert reno("verify", model, log, "--json").data["left_out"] == stated["left_out"]
    other = write_csv(tmp_path / "heavy.csv", cart(mass=3).recording)
    failed = reno("verify", model, other, "--json")
    assert (failed.status, failed.data["holds"]) == (1, False) and "do not fit" in failed.err


def test_verify_checks_a_models_refutation(reno, log, tmp_path):
    out = tmp_path / "no.json"
    tight = "--modes", 1, "--tolerance", "1e-4,3e-3", "--outlier-budget", 0
    assert reno("identify", log, *CHANNELS, *tight, "--out", out, "--json").data["verdict"] == "no"
    checked = reno("verify", out, log)
    assert checked.status == 0 and "refutation holds" in checked.out


def test_verify_checks_a_solver_certificate_against_arrays(reno, tmp_path):
    x = np.random.default_rng(0).normal(size=(50, 2))
    solve(x, 2 * x, modes=1, eps=(0.01, 0.02)).save(tmp_path / "yes.json")
    np.savez(tmp_path / "good.npz", x=x, y=2 * x)
    np.savez(tmp_path / "bad.npz", x=x, y=3 * x)
    assert reno("verify", tmp_path / "yes.json", tmp_path / "good.npz").status == 0
    assert "fit no mode" in reno("verify", tmp_path / "yes.json", tmp_path / "bad.npz").err


def test_errors_are_one_message_and_destroy_nothing(reno, log, model, tmp_path):
    before = log.read_bytes()
    for words, cause in [
        (("identify", log, "--state", "velocty", "--out", model), "/joint_states/cart/velocity"),
        (("identify", log, *CHANNELS, "--out", log), "also an input"),
        (("identify", tmp_path / "none.csv", *CHANNELS, "--out", model), "does not exist"),
        (("predict", log, log, "--out", tmp_path / "o.csv"), "not a JSON model"),
        (("predict", model, log, "--out", log / "o.csv"), "cannot write"),
        (("verify", tmp_path / "none.json"), "cannot read"),
        (("identify", log), "required"),
    ]:
        result = reno(*words, "--json")
        assert result.status and not result.out and result.err.count("\n") == 1
        assert cause in result.err
    assert log.read_bytes() == before and SwitchedModel.load(model)


def test_channels_gives_each_ones_rate_range_and_missing_share(reno, tmp_path):
    rows = "".join(f"{row / 100},{row},{'' if row % 4 else -row}\n" for row in range(100))
    (path := tmp_path / "a.csv").write_text(f"time,a,b\n{rows}")
    assert reno("channels", path, "--json").data["details"] == {
        "a": {"rate": pytest.approx(100), "min": 0, "max": 99, "missing": 0},
        "b": {"rate": pytest.approx(25), "min": -96, "max": 0, "missing": 0.75},
    }
    assert reno("channels", path).out.splitlines()[2].split() == ["b", "25", "-96", "0", "75%"]


def test_the_time_that_was_used_is_printed_and_the_options_reach_the_reader(reno, model, tmp_path):
    run, out = cart(600).recording, tmp_path / "out"
    names = [name.replace("cart", "sled") for name in run.channels.all]
    other = Recording.from_arrays(
        np.round(1e3 * run.times), run.states, run.inputs, names[:2], names[2:]
    )
    log = write_csv(tmp_path / "ms.csv", other)
    assert "--time-unit" in reno("identify", log, *CHANNELS, "--out", out).err
    found = reno("identify", log, *CHANNELS, "--out", out, "--time-unit", "ms", "--horizon", 0)
    assert "Time is time, in ms, at 200 Hz." in found.out
    wrong = reno("predict", model, log, "--out", out, "--time-unit", "s", "--rename", "sled=cart")
    assert "a step of 5 s, but the model's dt is 0.005 s" in wrong.err
    words = "--time-unit", "ms", "--rename", "sled=cart", "--start", 1, "--end", 2, "--json"
    found = reno("predict", model, log, "--out", out, *words).data
    assert (found["rows"], found["time"][0]["unit"]) == (201, "ms") and found["valid"] > 190


def test_verify_takes_the_options_of_a_log(reno, model, log):
    found = reno("verify", model, log, "--end", 10, "--json").data
    assert (found["samples"], found["time"][0]["column"]) == (2000, "time")
    assert "the model's dt" in reno("verify", model, log, "--time-unit", "min").err
