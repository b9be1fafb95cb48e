import numpy as np
from scipy import integrate

from reno_ros.physics import heated_plate, stirred_flow


def test_the_flow_carries_vorticity_along_its_own_velocity():
    """Weak waves a cos 2πx + b cos 4πy make a third, at the rate −u · ∇ω gives."""
    x, y = np.meshgrid(*[2 * np.pi * np.arange(32) / 32] * 2, indexing="ij")
    start = 0.05 * (np.cos(x) + np.cos(2 * y))
    end = stirred_flow.solve(start[None, None], np.zeros((1, 1, 1, 32, 32)))[0, 0, 0]
    decay = np.exp(-stirred_flow.VISCOSITY * (2 * np.pi) ** 2 * stirred_flow.STEP)
    third = 1.5 * 0.05**2 * stirred_flow.STEP * np.sin(x) * np.sin(2 * y) * decay**5
    expected = 0.05 * (decay * np.cos(x) + decay**4 * np.cos(2 * y)) + third
    np.testing.assert_allclose(end, expected, atol=2e-5)


def test_shorter_substeps_do_not_change_a_stirred_step():
    runs = stirred_flow.random_runs(0, runs=2, steps=1)
    finer = stirred_flow.solve(runs["trajectories"][:, 0], runs["controls"], courant=0.2)
    assert np.linalg.norm(finer - runs["trajectories"][:, 1:]) < 1e-4 * np.linalg.norm(finer)


def test_an_evenly_heated_plate_follows_its_heat_balance():
    plate = heated_plate

    def balance(_, kelvin):
        radiated = plate.RADIATION * (kelvin**4 - plate.AMBIENT**4)
        return 50 - plate.CONVECTION * (kelvin - plate.AMBIENT) - radiated

    expected = integrate.solve_ivp(balance, (0, 5 * plate.STEP), [plate.AMBIENT], rtol=1e-8).y
    found = plate.solve(plate.initial_conditions(), np.full((1, 5, 1, 64, 64), 50))
    np.testing.assert_allclose(found[0, -1], expected[0, -1], atol=0.3)


def test_a_faint_ripple_on_the_plate_fades_at_the_rate_of_its_mode():
    plate, cells = heated_plate, np.pi * (np.arange(64) + 0.5) / 64
    ripple = np.outer(np.cos(2 * cells), np.cos(3 * cells))
    end = plate.solve([[plate.AMBIENT + ripple]], np.zeros((1, 1, 1, 64, 64)))[0, 0, 0]
    loss = plate.CONVECTION + 4 * plate.RADIATION * plate.AMBIENT**3
    decay = np.exp(-(13 * np.pi**2 * plate.DIFFUSIVITY + loss) * plate.STEP)
    np.testing.assert_allclose(end - plate.AMBIENT, decay * ripple, atol=2e-3)
