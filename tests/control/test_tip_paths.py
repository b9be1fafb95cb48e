import numpy as np
import pytest
from scipy.spatial import KDTree

from reno_ros.control.arm.contact_mpc import ContactMpc, HeightModel
from reno_ros.control.arm.path import TipPath


@pytest.mark.parametrize("seed", range(10))
def test_a_path_keeps_to_its_line_its_speed_and_a_gentle_acceleration(seed):
    random = np.random.default_rng(seed)
    corners = np.repeat(random.uniform(0, 0.2, (5, 3)), random.integers(1, 3, 5), axis=0)
    corners, speed = np.vstack([corners, corners[-3]]), random.uniform(0.05, 0.3)
    path = TipPath(corners, speed)
    motion = np.array([path.at(time, 0.01) for time in np.arange(0, path.seconds + 0.02, 0.01)])
    line = np.linspace(corners[:-1], corners[1:], 3000).reshape(-1, 3)
    assert KDTree(line).query(motion[:, 0])[0].max() < 1e-3
    assert motion[[0, -1], 0] == pytest.approx(corners[[0, -1]]) and not motion[-1, 1].any()
    speeds, accelerations = np.linalg.norm(motion[:, 1:], axis=2).max(axis=0)
    assert speeds < 1.02 * speed and accelerations < 2.0


@pytest.mark.parametrize("seed", range(10))
def test_the_mpc_lands_any_mass_on_any_spring_within_its_bounds(seed):
    random = np.random.default_rng(seed)
    mass, stiffness = 10 ** random.uniform([0, 3], [1.3, 5])
    model = HeightModel(mass, 0.0, 1.0, stiffness, 0.005 * stiffness, 40.0)
    mpc, height, speed, forces, goal = ContactMpc(0.03, 0.1), 0.03, 0.0, [], -20 / stiffness
    for _ in range(350):
        push = mpc.solve(model, height, speed, goal, 1.1 * goal, (-25.0, 25.0), 0.004)
        assert abs(push) <= 25
        for _ in range(10):
            forces.append(max(-stiffness * height - model.damping * speed, 0) * (height < 0))
            speed += 4e-4 * (push + forces[-1]) / mass
            height += 4e-4 * speed
    assert max(forces) < 22 and forces[-1] == pytest.approx(20, abs=0.2)
