import numpy as np
from scipy import fft

from reno_ros.physics import burgers


def test_the_solver_matches_the_cole_hopf_solution():
    initial = burgers.initial_conditions(0, 1024, 4)[:, 0]
    initial = 0.5 * (initial - initial.mean(axis=1, keepdims=True))
    slopes = 2j * np.pi * np.arange(513)
    potential = fft.irfft(fft.rfft(initial) / np.where(slopes == 0, np.inf, slopes))
    heat = fft.rfft(np.exp(-potential / (2 * burgers.VISCOSITY)))
    heat *= np.exp(burgers.VISCOSITY * slopes**2 * burgers.DURATION)
    exact = -2 * burgers.VISCOSITY * fft.irfft(heat * slopes) / fft.irfft(heat)
    np.testing.assert_allclose(burgers.solve(initial), exact, atol=1e-5)


def test_a_seed_gives_the_same_function_on_every_grid():
    fine, coarse = (burgers.initial_conditions(3, points, 2) for points in (99, 33))
    np.testing.assert_allclose(fine[..., ::3], coarse, atol=1e-12)
