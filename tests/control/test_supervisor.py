"""The safety rules, to the period, in simulated time."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.control.rig import CHANNELS, RATE, Rig, configured
from benchmarks.control.tracking import identified
from reno_ros import Recording, RenoError, identify
from reno_ros.control.reference import Reference
from reno_ros.control.settings import ControlSettings
from reno_ros.control.supervisor import Phase, Supervisor
from reno_ros.link.frames import FrameParser, Kind, SerialFrame, encode
from reno_ros.link.session import BinarySession, Terms
from reno_ros.link.watchdog import Watchdog
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels

PERIOD = 1 / RATE
SAFE_EFFORT = configured().each("safe_effort")


class FaultyRig(Rig):
    """Carries states and commands as frames, and looks at the time-outs as the node does."""

    def __init__(self, **changes):
        self.fault, self.sent, self.obeys, self._last = "", None, False, None
        self._session, self._watchdog = BinarySession(Terms(4, 0.1), Counter()), Watchdog(2)
        super().__init__(1, **changes)

    def answer(self, sample):
        micros, supervisor = round(1e6 * self.time), self.supervisor
        if self.fault != "identifier killed":
            supervisor.vouched = self.time
        self.obeys = self._watchdog.in_force(micros)[0] is not None
        if self.fault in ("unplugged", "frozen"):
            self.sent = supervisor.watch()
            return None
        if self.fault == "stuck":
            sample = sample._replace(state=self._last.state)
        self._last = sample
        frame = SerialFrame(Kind.STATE, round(self.time * RATE), micros, 0, tuple(sample.state))
        (state,) = self._session.receive(encode(frame), self.time)
        self.sent = supervisor.step(sample, 1.5 * PERIOD * (self.fault == "slow"))
        if self.sent is None:
            self.sent = supervisor.watch()
        if self.sent is not None:
            (command,) = FrameParser().feed(
                self._session.command(state.stamp, self.sent, self.time)
            )
            self._watchdog.offer(command, micros)
        return self.sent


def tracking_rig(**changes):
    rig = FaultyRig(**changes)
    rig.enable(identified(0))
    rig.run(0.2)
    return rig


def unfit():
    model = identified(0)
    return replace(model, certificate=replace(model.certificate, verdict="no"))


@pytest.mark.parametrize(
    ("fault", "time_out", "cause"),
    [
        ("unplugged", 0.1, "the state is stale"),
        ("frozen", 0.1, "the state is stale"),
        ("stuck", 0.1, "the state is stale"),
        ("identifier killed", 0.25, "no valid answer"),
        ("slow", 10 * PERIOD, "10 deadlines in a row"),
    ],
)
def test_a_fault_leads_to_the_safe_behaviour_in_time_and_it_stays(fault, time_out, cause):
    rig = tracking_rig(safe_behaviour="constant")
    supervisor, rig.fault = rig.supervisor, fault
    rig.run(time_out - PERIOD)
    assert supervisor.phase is Phase.TRACKING and rig.obeys
    rig.run(3 * PERIOD)
    assert supervisor.phase is Phase.SAFE and supervisor.is_fault and cause in supervisor.reason
    assert np.array_equal(rig.sent, SAFE_EFFORT)
    assert rig.obeys != (fault in ("unplugged", "frozen"))
    if fault != "slow":
        with pytest.raises(RenoError, match=cause):
            supervisor.enable()

    rig.fault = ""
    assert (rig.run(0.2).efforts[2:] == SAFE_EFFORT).all() and supervisor.phase is Phase.SAFE
    supervisor.enable()
    assert (rig.run(0.1).efforts[2:] != SAFE_EFFORT).all() and supervisor.phase is Phase.TRACKING


def test_nothing_is_sent_until_it_is_enabled():
    rig = FaultyRig()
    rig.supervisor.offer(identified(0))
    rig.supervisor.disable()
    for rig.fault in ("", "frozen"):
        rig.run(0.3)
        assert rig.sent is None and not rig.obeys and rig.supervisor.phase is Phase.IDLE
    with pytest.raises(RenoError, match="not enabled"):
        rig.follow(None)


def test_a_reset_ends_tracking_and_a_good_model_does_not_resume_it():
    supervisor = tracking_rig().supervisor
    supervisor.offer(None)
    assert supervisor.phase is Phase.SAFE and supervisor.reason == "there is no model"
    supervisor.offer(unfit())
    with pytest.raises(RenoError, match='the verdict is "no"'):
        supervisor.enable()
    supervisor.offer(identified(0))
    assert supervisor.phase is Phase.SAFE


def test_a_model_of_another_rate_or_of_other_joints_is_refused():
    model, rig = identified(0), Rig(1)
    slower = replace(model.sampling, timing=replace(model.sampling.timing, dt=0.01))
    with pytest.raises(RenoError, match="the model's step is"):
        rig.enable(replace(model, sampling=slower))
    inputs = CHANNELS.input[0], "/joint_states/elbow/effort"
    with pytest.raises(RenoError, match="one for each joint"):
        rig.enable(replace(model, channels=Channels(CHANNELS.state, inputs)))


def test_a_diverging_model_is_refused_and_does_not_replace_a_good_one():
    model, rig = identified(0), tracking_rig()
    core = model.core.copy()
    core[..., :4] *= 1e30
    with np.errstate(all="ignore"):
        rig.supervisor.offer(replace(model, core=core))
        rig.run(0.5)
        assert rig.supervisor.phase is Phase.TRACKING
        with pytest.raises(RenoError, match=r"diverges|no tuning is safe|moves no state"):
            Rig(1).enable(replace(model, core=core))


@pytest.mark.parametrize(("behaviour", "stiffness"), [("damp", 0), ("hold", 1)])
def test_damp_and_hold(behaviour, stiffness):
    rig = tracking_rig(safe_behaviour=behaviour)
    rig.supervisor.disable()
    trace, settings = rig.run(0.3), rig.supervisor.settings
    spring = stiffness * settings.each("stiffness") * (trace.states[0, :2] - trace.states[-2, :2])
    damper = settings.each("damping") * trace.states[-2, 2:]
    assert trace.efforts[-1] == pytest.approx(SAFE_EFFORT + spring - damper)
    assert not rig.supervisor.is_fault


@given(st.lists(st.floats(), min_size=6, max_size=6), st.booleans())
def test_no_sample_takes_a_command_past_its_limits(values, is_exciting):
    rig = Rig(1)
    rig.supervisor.excite() if is_exciting else rig.enable(identified(0))
    limits, last = rig.supervisor.settings.limits(CHANNELS.state), rig.run(0.01).efforts[-1]
    with np.errstate(all="ignore"):
        rig.supervisor.step(Sample(rig.time + PERIOD / 2, values[:4], values[4:]))
        efforts = np.vstack([last, rig.run(0.02).efforts])
    assert ((limits.input_min <= efforts) & (efforts <= limits.input_max)).all()
    assert (np.abs(np.diff(efforts, axis=0)) <= 2 * PERIOD * limits.slew + 1e-9).all()


def test_time_that_goes_back_is_a_fault():
    rig = tracking_rig()
    state = rig.supervisor.history.state[:4].tolist()
    for time in (0.01, 0.015):  # One such sample is only late.
        assert rig.supervisor.phase is Phase.TRACKING
        rig.supervisor.step(Sample(time, [value + time / 1000 for value in state], [0.0, 0.0]))
    assert rig.supervisor.reason == "the state's time went back"


def test_excitation_is_opt_in_limited_and_ends_by_itself():
    with pytest.raises(RenoError, match="excitation is not set"):
        Rig(1, excitation=()).supervisor.excite()
    rig = Rig(
        1,
        excitation=(0.1,),
        excitation_seconds=0.5,
        input_max=(0.0,),
        slew=(2.0,),
        state_min=(-9.0,),
    )
    rig.supervisor.excite()
    efforts = rig.run(0.52).efforts
    assert efforts.max() == 0 and np.abs(np.diff(efforts, axis=0)).max() == pytest.approx(
        2 * PERIOD
    )
    assert (rig.supervisor.phase, rig.supervisor.is_fault) == (Phase.SAFE, False)


def test_excitation_stops_at_a_state_limit():
    rig = Rig(1)
    rig.supervisor.excite()
    rig.follow(Reference(["knuckle"], [rig.time + 1], [[-2.0]]))
    assert rig.run(1.0).states[:, 0].min() > -0.7
    assert rig.supervisor.reason == "/joint_states/knuckle/position left its limits"


def test_a_robot_that_reports_only_positions():
    class PositionRig(Rig):
        def answer(self, sample):
            if self.supervisor.layout.channels == CHANNELS:
                channels = Channels(CHANNELS.state[:2])
                self.supervisor = Supervisor(configured(smoothing=1.0), channels, lambda: self.time)
            return super().answer(Sample(sample.time, sample.state[:2], []))

    rig = PositionRig(1)
    explorer = Rig(0)
    explorer.supervisor.excite()
    explorer.follow(Reference(["knuckle"], [explorer.time + 0.3], [[-0.1]]))
    explorer.run(0.5)
    trace = explorer.run(4.0)
    names = CHANNELS.state[:2], CHANNELS.input
    model = identify(Recording.from_arrays(trace.times, trace.states[:, :2], trace.efforts, *names))
    assert len(model.predicted_names) == 4 and model.sampling.delay < 1
    rig.enable(model)
    rig.follow(Reference(["knuckle"], [rig.time + 0.3], [[0.0]]))
    assert rig.run(0.8).states[-20:, 0] == pytest.approx(0.0, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"slew": ()}, "must be set: slew"),
        ({"stiffness": ()}, "must be set: stiffness"),
        ({"safe_behaviour": "limp"}, "unknown safe_behaviour"),
        ({"safe_effort": (9.0,)}, "safe_effort between"),
        ({"input_max": (1.0, 1.0, 1.0)}, "input_max has 3 values"),
        ({"state_max": ()}, "state_max has 0 values"),
        ({"limited": ()}, "but limited has 0 entries"),
        ({"limited": ("*/elbow/*",)}, "unknown limited channel"),
        ({"joints": ("knuckle", "elbow")}, "/elbow/position"),
        ({"command_interface": "velocity", "input_min": (0.1,)}, "the velocity 0"),
    ],
)
def test_settings_that_cannot_drive_a_robot(changes, cause):
    with pytest.raises(RenoError, match=cause):
        Supervisor(configured(**changes), CHANNELS)


def test_no_limit_has_a_default():
    with pytest.raises(RenoError, match="input_min, input_max, slew, safe_behaviour, safe_effort"):
        ControlSettings(joints=("a",)).check()
