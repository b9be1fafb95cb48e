"""A rail and an arm with ordinary sensors and their faults. Each tracks, or stops gently."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.control import zoo
from benchmarks.control.bench import harm
from benchmarks.control.ordinary import (
    ARM,
    CHANGES,
    ENCODER,
    RAIL,
    SERVOS,
    bench_of,
    changed,
    explored,
    tracking_errors,
)
from reno_ros import RenoError
from reno_ros.control.compilation import SIGNATURES
from reno_ros.control.reference import Reference
from reno_ros.control.supervisor import Phase, Supervisor

PERIOD = 1 / ENCODER.rate
WHEEL = RAIL._replace(
    chain=RAIL.chain._replace(stops=np.zeros((0, 7))),
    settings=replace(RAIL.settings, limited=(), state_min=(), state_max=()),
)


@cache
def model_of(name, interface="effort"):
    rig = {"rail": RAIL, "wheel": WHEEL, "arm": ARM}[name]
    return explored(bench_of(rig, ENCODER, **SERVOS.get(interface, {})), rig)


def enabled(name="rail", interface="effort", rig=None, sensors=ENCODER, **changes):
    rig = rig or {"rail": RAIL, "wheel": WHEEL, "arm": ARM}[name]
    bench = bench_of(rig, sensors, 1, delay_steps=0, **SERVOS.get(interface, {}) | changes)
    bench.enable(model_of(name, interface))
    bench.run(0.1)
    return bench


def moving(bench, speed=-0.1):
    bench.follow([2.0], [[2 * speed]])
    bench.run(0.5)
    return bench


def stops(bench, cause, seconds=1.0):
    """Return the run, in which it must fall back for this cause, and saturate only briefly."""
    run = bench.run(seconds)
    assert bench.supervisor.phase is Phase.SAFE and cause in bench.supervisor.reason
    assert bench.supervisor.is_fault and harm(bench, run)[1] <= 0.25
    return run


@pytest.mark.parametrize(
    ("rig", "name", "most"),
    [
        *(
            (RAIL, name, 1e-3)
            for name in CHANGES
            if name not in ("lag of 2", "lag of 3", "lag of 4", "500 Hz")
        ),
        (ARM, "encoder", 5e-3),
        (ARM, "lag of 2", 5e-3),
    ],
)
def test_it_tracks_a_sine_and_a_step_with_no_tuning(rig, name, most):
    bench = changed(rig, name, excitation_seconds=6.0)
    bench.enable(explored(bench, rig))
    on_sine, after_step, saturated = tracking_errors(bench, rig)
    assert bench.supervisor.phase is Phase.TRACKING
    assert max(on_sine, after_step) < most and saturated < 0.1
    assert np.std(bench.run(0.3).commands / bench.settings.input_max, axis=0).max() < 0.04


@settings(max_examples=8)
@given(st.floats(0.002, 0.28), st.floats(1.3, 3.7), st.floats(3, 50))
def test_a_large_step_or_a_tight_limit_only_makes_it_slower(size, log_slew, most):
    bench = enabled(slew=(10**log_slew,), input_min=(-most,), input_max=(most,))
    bench.follow([0.0], [[-size]])
    run = bench.run(3.0)
    assert bench.supervisor.phase is Phase.TRACKING and not run.forces.any()
    assert -run.positions.min() < min(1.15 * size, 0.305)
    assert run.positions[-1] == pytest.approx(-size, abs=1e-3)


def test_it_brakes_for_a_limit_that_the_reference_passes():
    bench = enabled(slew=(500,))
    bench.follow([0.5], [[-1.0]])
    positions = bench.run(2.0).positions
    assert bench.supervisor.phase is Phase.TRACKING and -0.305 < positions.min() < -0.299


def test_an_angle_that_wraps_is_followed_and_held():
    bench = enabled("wheel")
    bench.spoil = lambda state: np.array([(state[0] + np.pi) % (2 * np.pi) - np.pi, state[1]])
    bench.follow([3.0], [[3.14]], [[0.0]])
    bench.run(3.5)
    bench.follow([0.5, 1.0], [[3.3], [3.1416]])
    assert bench.run(0.5).positions[-1] == pytest.approx(3.3, abs=0.005)
    bench.run(1.0)
    assert bench.supervisor.phase is Phase.TRACKING
    bench.supervisor.disable()
    assert np.abs(bench.run(1.0).positions - np.pi).max() < 1e-3


@pytest.mark.parametrize("wild", [0.0, 65535.0])
def test_one_bad_sample_in_twenty_is_thrown_out(wild):
    bench = moving(enabled())
    bench.spoil = lambda state: state if bench.plant.row % 20 else np.full(2, wild)
    run = bench.run(2.0)
    assert bench.supervisor.counts["samples thrown out"] == 20
    assert bench.supervisor.phase is Phase.TRACKING and np.abs(run.commands).max() < 10
    assert run.positions[-1] == pytest.approx(-0.2, abs=1e-4)


@pytest.mark.parametrize("is_holding", [False, True])
def test_nothing_feeds_back_on_zeros_that_last(is_holding):
    bench = enabled()
    bench.follow([0.5], [[-0.1]])
    bench.run(1.0)
    if is_holding:
        bench.supervisor.disable()
        bench.run(0.1)
    bench.spoil = np.zeros_like
    run = bench.run(2.0)
    assert np.abs(run.commands).max() < 1 and np.abs(run.positions + 0.1).max() < 0.02
    assert is_holding or "all its values are zero" in bench.supervisor.reason


def test_an_encoder_that_dies_on_the_move_stops_it_for_good():
    bench = moving(enabled())
    dead = np.array([bench.supervisor.history.state[0], 0.0])
    bench.spoil = lambda state: dead
    assert np.abs(stops(bench, "has stopped dead", 2.0).commands).max() < 2
    with pytest.raises(RenoError, match="stale"):
        bench.supervisor.enable()


def test_an_encoder_that_dies_at_rest_is_found_once_it_should_move():
    bench = enabled()
    bench.spoil = lambda state: np.array([1e-5, 0.0])
    bench.run(0.02)
    bench.follow([1.0], [[-0.1]])
    assert not stops(bench, "does not").commands[-1].any()


def test_an_encoder_that_slips_is_not_chased():
    bench = enabled("wheel")
    bench.spoil = lambda state: state + np.array([1.0, 0.0])
    assert np.abs(stops(bench, "jumped").positions).max() < 0.005


def test_an_impact_is_no_glitch():
    bench = enabled("wheel")
    bench.plant.velocities[:] = 3.0
    assert abs(bench.run(1.5).positions[-1]) < 0.2
    assert (
        bench.supervisor.counts["samples thrown out"] < 3 and "jump" not in bench.supervisor.reason
    )


def test_a_reference_deep_in_a_wall_ends_in_the_safe_behaviour():
    bench = enabled()
    bench.follow([1.0], [[0.1]])
    assert stops(bench, "stays saturated", 4.0).forces.max() < 120


def test_a_robot_that_is_dragged_away_is_let_go():
    bench = enabled("wheel", input_min=(-5,), input_max=(5,), slew=(2,), safe_behaviour="damp")
    bench.plant.drive.pushes[:, 0] = 3.0
    stops(bench, "keeps growing")


def test_leaving_a_limit_is_a_fault_in_every_phase():
    limits = {"state_min": (-0.003,), "state_max": (0.003,)}
    for is_safe in (False, True):
        bench = enabled(**limits)
        if is_safe:
            bench.supervisor.disable()
        bench.plant.velocities[:] = -1.0
        stops(bench, "left its limits")


def test_a_robot_outside_its_limits_may_be_brought_back():
    bench = enabled(state_min=(-0.2,), state_max=(-0.05,))
    assert -0.06 < bench.run(1.0).positions[-1] < -0.049
    assert bench.supervisor.phase is Phase.TRACKING


def test_a_robot_that_is_lighter_than_its_model_softens_the_loop_or_stops_it():
    def lighter(mass):
        return enabled(rig=RAIL._replace(chain=RAIL.chain._replace(masses=np.array([mass]))))

    bench = moving(lighter(0.45))
    commands = bench.run(2.0).commands[-100:]
    assert bench.supervisor.phase is Phase.TRACKING and bench.supervisor.law.loop.softenings
    assert np.ptp(commands) < 2
    assert np.ptp(stops(moving(lighter(0.2)), "", 2.0).commands[-100:]) < 2


def test_a_hold_that_oscillates_halves_its_gains():
    bench = enabled(sensors=replace(ENCODER, delay=0.02), damping=(100,), bandwidth=2.0)
    bench.supervisor.disable()
    bench.plant.velocities[:] = 0.05
    assert np.ptp(stops(bench, "while safe", 3.0).commands[-100:]) < 1


def test_a_third_of_the_answers_being_valid_is_too_few():
    model, bench = model_of("rail"), bench_of(RAIL, ENCODER, delay_steps=0)
    strict = replace(model.certificate, tolerance=1e-9 * model.certificate.tolerance)
    supervisor = bench.supervisor
    supervisor.vouched = bench.time
    supervisor.offer(replace(model, certificate=strict))
    supervisor.enable()
    for valid_in_ten, phase in ((8, Phase.TRACKING), (3, Phase.SAFE)):
        for step in range(200):
            setattr(supervisor, "vouched" if step % 10 < valid_in_ten else "doubted", bench.time)
            bench.run(PERIOD)
        assert supervisor.phase is phase
    assert "too few answers are valid" in supervisor.reason


def test_a_model_whose_margins_cannot_hold_is_refused():
    model = model_of("rail")
    with pytest.raises(RenoError, match="unstable within the uncertainty"):
        bench_of(RAIL, ENCODER).enable(replace(model, standard_errors=np.abs(model.core)))
    noisy = replace(model.certificate, tolerance=1e6 * model.certificate.tolerance)
    quality = replace(model.quality, typical_change=noisy.tolerance)
    with pytest.raises(RenoError, match="noise"):
        bench_of(RAIL, ENCODER).enable(replace(model, certificate=noisy, quality=quality))


@pytest.mark.parametrize("interface", SERVOS)
def test_a_servo_tracks_and_then_stops_where_it_is_with_no_step(interface):
    bench = enabled("wheel", interface)
    assert max(tracking_errors(bench, WHEEL)[:2]) < 1e-3
    before = moving(bench, -0.2).run(0.1)
    here, parting = bench.plant.positions.copy(), bench.supervisor.parting_command
    assert parting == pytest.approx(here * (interface == "position"), abs=0.002)
    bench.supervisor.disable()
    run = bench.run(0.5)
    changes = np.abs(np.diff(np.vstack([before.commands, run.commands]), axis=0))
    assert changes.max() <= 1.0001 * PERIOD * bench.settings.slew[0]
    assert np.abs(run.positions - here).max() < 0.006 and np.ptp(run.positions[-20:]) < 1e-4


def test_a_stale_position_is_not_gone_back_to():
    bench = moving(enabled("wheel", "position"))
    last, bench.spoil = bench.command, lambda state: np.nan * state
    assert (stops(bench, "stale").commands == last).all()


def test_commands_go_out_in_the_order_of_joints_whatever_the_models():
    bench, order = bench_of(ARM, ENCODER, delay_steps=0), [2, 0, 1]
    names = ["joints", "input_min", "input_max", "slew", "safe_effort", "stiffness", "damping"]
    turned = {"excitation": ()} | {
        name: [getattr(bench.settings, name)[i] for i in order] for name in names
    }
    other = Supervisor(replace(bench.settings, **turned), bench.channels, lambda: bench.time)
    step, pairs = bench.supervisor.step, []
    bench.supervisor.step = lambda sample: (
        pairs.append((step(sample), other.step(sample))) or pairs[-1][0]
    )
    bench.run(0.2)
    bench.enable(model_of("arm"))
    other.vouched = np.inf
    other.offer(model_of("arm"))
    other.enable()
    for each in (bench.supervisor, other):
        each.follow(Reference(["j1"], [bench.time + 0.2], [[0.1]]))
    bench.run(0.02)
    assert pairs[-1][1] == pytest.approx(pairs[-1][0][order], rel=1e-3)


@pytest.mark.parametrize("seed", [11, 14, 47])
def test_zoo_robots_track(seed):
    found = zoo.outcome(seed)
    assert found.verdict == "tracks" and found.trespass == 0 and found.saturated < 0.25


def test_no_kernel_is_compiled_while_the_robot_moves():
    bench = enabled("arm")
    bench.follow([0.0], [[2.0, 0.0, 0.0]])
    bench.run(0.1)
    assert [len(kernel.signatures) for kernel in SIGNATURES] == [1] * len(SIGNATURES)
