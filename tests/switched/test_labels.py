import csv

import numpy as np
import pytest
from bags import joint_state, write_bag
from systems import DT, INPUT, STATE, cart, feed

from reno_ros import OnlineIdentifier, RenoError, SwitchedModel, identify, read_log

RUN, LATER = cart(walls=(0.1, -0.1)), cart(seed=6, walls=(0.1, -0.1))
# Numbers that no ordering by size would give.
NUMBERS = np.array([4, 0, 2])
CHANNELS = "--state", ",".join(STATE), "--input", INPUT[0]


def write(path, run, cells):
    log = run.recording
    with open(path, "w", newline="") as file:
        rows = zip(log.times, *log.states.T, *log.inputs.T, cells, strict=True)
        csv.writer(file).writerows([["time", *STATE, *INPUT, "switch"], *rows])
    return path


@pytest.mark.parametrize("unknown", ["", -1])
def test_a_few_seconds_of_labels_give_the_numbers_and_are_not_needed_again(reno, tmp_path, unknown):
    cells = [
        label if 200 <= row < 1000 else unknown for row, label in enumerate(NUMBERS[RUN.contacts])
    ]
    log, out = write(tmp_path / "log.csv", RUN, cells), tmp_path / "model.json"
    assert (read_log(log, STATE, INPUT, "switch").labels >= 0).sum() == 800
    result = reno("identify", log, *CHANNELS, "--labels", "switch", "--out", out, "--json")
    assert result.data["contact_evidence"]["source"] == "labels" and result.data["fit_for_control"]
    assert (
        SwitchedModel.load(out).predict(LATER.recording).contacts == NUMBERS[LATER.contacts]
    ).mean() > 0.97


def test_labels_teach_what_the_stream_alone_does_not_show():
    run, later = (cart(seed=seed, walls=()).recording for seed in (0, 1))
    model = identify(run.labelled(run.states[:, 1] > 0.2))
    assert (model.predict(later).contacts == (later.states[:, 1] > 0.2)).mean() > 0.97


def test_a_force_with_a_threshold_teaches_and_scores(reno, tmp_path):
    log, later = (
        write(tmp_path / f"{i}.csv", run, 9.0 * (run.contacts == 1) + 0.3)
        for i, run in enumerate((RUN, LATER))
    )
    model, labels = tmp_path / "model.json", ("--labels", "switch > 5")
    assert reno("identify", log, *CHANNELS, *labels, "--out", model).status == 0
    right, wrong = (
        reno(
            "predict", model, later, "--labels", rule, "--out", tmp_path / "out.csv", "--json"
        ).data
        for rule in ("switch>5", "switch<5")
    )
    assert right["score"] > 0.97 and right["delay"] <= DT and right["false_switches_a_minute"] < 10
    assert wrong["score"] < 0.03
    assert (
        "false ones a minute"
        in reno("predict", model, later, *labels, "--out", tmp_path / "out.csv").out
    )


def test_labels_on_a_slower_topic_of_a_bag(tmp_path):
    log, messages = RUN.recording[:600], []
    for row, time in enumerate(100 + log.times):
        values = {"cart": [*log.states[row], *log.inputs[row]]}
        messages.append(
            ("/joint_states", time, lambda types, t=time, v=values: joint_state(types, t, v))
        )
        if row % 4 == 0 and row < 400:
            down = bool(RUN.contacts[row])
            messages.append(
                ("/foot", time - 1e-4, lambda types, down=down: types["std_msgs/msg/Bool"](down))
            )
    labels = read_log(write_bag(tmp_path / "bag", messages), STATE, INPUT, "/foot/data").labels
    np.testing.assert_array_equal(labels[:400], np.repeat(RUN.contacts[:400:4] > 0, 4))
    assert (labels[410:] == -1).all()


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (np.full(3000, 0.5), ["switch"], "CHANNEL>5"),
        (np.full(3000, 99), ["switch"], "up to 15"),
        (np.zeros(3000, int), ["switch"], "two states or more"),
        (np.full(3000, -1), ["switch"], "no label"),
        (RUN.contacts, ["switch>heavy"], "CHANNEL>NUMBER"),
        (RUN.contacts, ["swich"], "unknown channel"),
        (RUN.contacts, ["*cart*"], "one channel"),
        (RUN.contacts, ["switch", "--modes", 2], "leave modes at 0"),
    ],
)
def test_bad_labels_name_their_cause(reno, tmp_path, cells, options, cause):
    result = reno(
        "identify",
        write(tmp_path / "log.csv", RUN, cells),
        *CHANNELS,
        "--out",
        tmp_path / "m.json",
        "--labels",
        *options,
    )
    assert result.status == 1 and cause in result.err


def test_arrays_take_one_label_a_row():
    with pytest.raises(RenoError, match="each of 3000 rows"):
        RUN.recording.labelled([0, 1])


def test_live_labels_outlast_the_window():
    run, identifier = (
        cart(6000, walls=(0.1, -0.1)),
        OnlineIdentifier(STATE, INPUT, background=False, window=2000),
    )
    for row in range(700):
        identifier.teach(run.recording.times[row], NUMBERS[run.contacts[row]])
        identifier.update(
            run.recording.times[row], run.recording.states[row], run.recording.inputs[row - 1]
        )
    contacts = np.array([answer.contact for answer in feed(identifier, run.recording[700:])])
    assert identifier.model.evidence.source == "labels"
    assert (contacts == NUMBERS[run.contacts[700:]])[-2000:].mean() > 0.97


def test_a_stored_model_stays_taught_through_refits_with_no_labels():
    taught = identify(RUN.recording.labelled(NUMBERS[RUN.contacts]))
    identifier = OnlineIdentifier(STATE, INPUT, model=taught, background=False, window=2000)
    contacts = np.array([answer.contact for answer in feed(identifier, LATER.recording)])
    assert identifier.counts["proposals"] and identifier.model.evidence.source == "labels"
    assert (contacts == NUMBERS[LATER.contacts]).mean() > 0.97
