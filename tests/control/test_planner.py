import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reno_ros import RenoError
from reno_ros.control.planner import PressPlanner
from reno_ros.physics.pad.solver import PadSolver
from reno_ros.physics.pad.table import force_table
from reno_ros.physics.pad.units import Pad

PAD = Pad(thickness=5e-3, shear_modulus=2e4)


@pytest.fixture(scope="module")
def planner():
    return PressPlanner(PAD)


@pytest.fixture(scope="module")
def solver():
    return PadSolver()


@settings(max_examples=4)
@given(st.floats(1, 3), st.floats(0.06, 0.34))
def test_the_planned_depth_gives_the_force_by_the_solver(planner, solver, radius, depth):
    radius *= PAD.thickness
    (wanted,) = force_table(PAD, radius, depth * PAD.thickness, solver=solver)
    press = planner.depth_for(PAD.ball(radius), wanted)
    assert force_table(PAD, radius, press.depth, solver=solver) == pytest.approx(wanted, rel=0.02)


def test_the_example_lowers_the_peak_pressure_at_the_wanted_force(capsys):
    example = Path(__file__).parents[2] / "examples" / "plan_a_press.py"
    wanted = runpy.run_path(str(example), run_name="__main__")["FORCE"]
    solved = re.findall(r"solved (\S+) N, (\S+) kPa", capsys.readouterr().out)
    forces, (centred, gentlest) = np.array(solved, float).T
    assert forces == pytest.approx(wanted, rel=0.02)
    assert gentlest < 0.9 * centred


@pytest.mark.parametrize(
    ("heights", "force", "cause"),
    [
        (PAD.ball(0.01), 100.0, "more than 0.36 thicknesses"),
        (PAD.ball(0.01), 1e-4, "less than 0.04 thicknesses"),
        (PAD.ball(0.01), -1.0, "must be positive"),
        (np.zeros((64, 64)), 50.0, "unlike the training data"),
        (PAD.ball(0.002), 0.02, "narrower than the model knows"),
        (np.full((64, 64), np.nan), 1.0, "not finite"),
        (np.zeros(64), 1.0, r"must be \(x, y\)"),
    ],
)
def test_a_press_that_cannot_be_trusted_is_refused(planner, heights, force, cause):
    with pytest.raises(RenoError, match=cause):
        planner.depth_for(heights, force)


def test_positions_that_the_model_refuses_are_passed_over(planner):
    def half_known(x, y):
        return np.where(x.mean() > 0, np.nan, -(x**2 + y**2) / 0.02)

    search = {"candidates": 8, "rounds": 2}
    press = planner.gentlest(half_known, 0.5, (-0.005, 0), (0.005, 0), **search)
    assert -0.005 <= press.position[0] <= 0
    with pytest.raises(RenoError, match=r"no position gives 0\.5 N: .*not finite"):
        planner.gentlest(half_known, 0.5, (0.001, 0), (0.005, 0), **search)
