import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reno_ros import RenoError
from reno_ros.physics.pad.elements import internal_forces
from reno_ros.physics.pad.linear import LinearLayer
from reno_ros.physics.pad.mesh import Mesh
from reno_ros.physics.pad.problem import (
    NORMAL,
    PRESSURE,
    PRESSURE_BLUR,
    WIDTH,
    cell_centres,
    relative_errors,
    total_force,
)
from reno_ros.physics.pad.shapes import FAMILIES, random_press, sphere
from reno_ros.physics.pad.solver import NotConverged, PadSettings, PadSolver
from reno_ros.physics.pad.table import force_table
from reno_ros.physics.pad.units import Pad

BULK, PENALTY = PadSettings().bulk, PadSettings().penalty


@pytest.fixture(scope="module")
def coarse():
    return PadSolver(PadSettings(31, 4, tolerance=1e-4))


def test_a_flat_punch_matches_confined_compression_at_large_strain(coarse):
    stretch = 0.8
    pressure = -2 / 3 * (stretch ** (1 / 3) - stretch ** (-5 / 3)) - BULK * (stretch - 1)
    solved = coarse.solve(np.full((8, 8), 1 - stretch + pressure / PENALTY))
    np.testing.assert_allclose(solved.fields[NORMAL], stretch - 1, rtol=1e-4)
    np.testing.assert_allclose(solved.fields[PRESSURE], pressure, rtol=2e-4)
    assert solved.force == pytest.approx(pressure * WIDTH**2, rel=1e-4)


def test_a_shallow_wavy_punch_converges_on_the_bonded_layers_closed_form():
    waves = [np.pi * count / WIDTH for count in (3, 2)]
    x, y = (np.cos(k * (cell_centres() + WIDTH / 2)) for k in waves)
    shape, k, amplitude = np.outer(x, y), np.hypot(*waves), 1e-3
    poisson = (3 * BULK - 2) / (6 * BULK + 2)
    kappa = 3 - 4 * poisson
    compliance = (1 - poisson) / k * (2 * kappa * np.sinh(2 * k) - 4 * k)
    compliance /= 2 * kappa * np.cosh(2 * k) + 1 + kappa**2 + 4 * k**2
    exact = amplitude / (compliance + 1 / PENALTY) * np.exp(-0.5 * (k * PRESSURE_BLUR) ** 2)
    errors = []
    for mesh in (24, 3), (48, 6), (96, 12):
        solver = PadSolver(PadSettings(*mesh, tolerance=1e-4))
        pressure = solver.solve(amplitude * (0.3 + shape)).fields[PRESSURE]
        errors.append(abs(4 * np.mean(pressure * shape) / exact - 1))
    print("errors against the closed form:", errors)
    assert errors[2] < 0.01 and errors[2] < errors[1] / 3 < errors[0] / 9


def test_errors_fall_as_the_mesh_is_refined():
    press = sphere(1.5, 0.25, (0.6, -0.3))
    meshes = (23, 3), (47, 6), (95, 12)
    fields = np.array([PadSolver(PadSettings(*mesh)).solve(press).fields for mesh in meshes])
    for name, (first, second) in relative_errors(fields[:2], fields[[2, 2]]).items():
        assert second < min(first / 2, 0.03), name


@given(st.integers(4, 20), st.integers(1, 4), st.integers(0, 100))
def test_the_preconditioner_inverts_the_elements_at_small_strain(elements, layers, seed):
    mesh, single = Mesh(elements, layers), np.float32
    state = np.random.default_rng(seed).standard_normal(mesh.shape).astype(single) * 3e-4
    state[:, 0, [0, -1]] = state[:, 1, :, [0, -1]] = 0
    heights, forces = np.diff(mesh.levels).astype(single), np.empty((2, *mesh.shape), single)
    for sign, each in zip((1, -1), forces, strict=True):
        assert internal_forces(sign * state, single(mesh.spacing), heights, single(BULK), each)
    back = LinearLayer(mesh, BULK, spring=0)((forces[0] - forces[1]) / 2)
    assert np.linalg.norm(back - state) < 0.02 * np.linalg.norm(state)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from(list(FAMILIES)))
def test_a_turned_press_gives_the_turned_fields(coarse, seed, family):
    press = random_press([seed], family, depths=(0.06, 0.2))
    solved, turned = coarse.solve(press), coarse.solve(np.rot90(press)).fields
    u_x, u_y, u_z, pressure = np.rot90(solved.fields, axes=(1, 2))
    errors = relative_errors(turned[None], np.array([[-u_y, u_x, u_z, pressure]]))
    assert max(errors.values()) < 3e-3
    assert total_force(solved.fields) == pytest.approx(solved.force, rel=1e-5)


def test_a_warm_start_reaches_the_same_answer_sooner(coarse):
    before, cold = (coarse.solve(sphere(2, depth)) for depth in (0.2, 0.201))
    warm = coarse.solve(sphere(2, 0.201), start=before)
    assert warm.force == pytest.approx(cold.force, rel=1e-3)
    assert warm.evaluations < cold.evaluations
    assert coarse.solve(sphere(2, -0.1), start=before).force == 0


def test_the_force_table_scales_with_the_pad(coarse):
    table = force_table(Pad(2e-3, 5e4), 4e-3, [-1e-4, 2e-4, 4e-4], solver=coarse)
    assert table[0] == 0 < table[1] < table[2]
    assert table[2] == pytest.approx(5e4 * 2e-3**2 * coarse.solve(sphere(2, 0.2)).force, rel=1e-3)


@pytest.mark.parametrize(
    ("penetration", "cause"),
    [
        (np.zeros(64), "must be"),
        (np.zeros((2, 64)), "4 to 1024"),
        (np.full((8, 8), np.nan), "not finite"),
        (np.full((8, 8), 1.5), "through the pad"),
        ("deep", "numbers"),
    ],
)
def test_bad_presses_are_named(coarse, penetration, cause):
    with pytest.raises(RenoError, match=cause):
        coarse.solve(penetration)


def test_a_start_from_another_mesh_is_refused(coarse):
    with pytest.raises(RenoError, match="this solver's mesh"):
        PadSolver(PadSettings(8, 2)).solve(sphere(1, 0.1), start=coarse.solve(sphere(1, 0.1)))


def test_a_crushing_press_fails_and_gives_no_answer(coarse):
    with pytest.raises(NotConverged, match="too deep or too sharp"):
        coarse.solve(sphere(0.2, 0.95))
