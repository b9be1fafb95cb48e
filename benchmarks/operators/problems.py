"""The benchmark's problems. A seed gives the same functions at every resolution."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import fft

from reno_ros.arrays import Floats
from reno_ros.operators.axes import Axis
from reno_ros.operators.frames import Frame
from reno_ros.physics import burgers
from reno_ros.physics.random_fields import fourier_series, gaussian_amplitudes

Pairs = tuple[Floats, Floats]


def burgers_pairs(seed: int, count: int, points: int) -> Pairs:
    """Initial velocity → velocity at t = 0.5, with ν = 0.01."""
    initial = burgers.initial_conditions(seed, points, count)
    return initial, burgers.solve(initial)


def contact_pairs(seed: int, count: int, points: int) -> Pairs:
    """A rough rigid surface's height → the displacement of the elastic half-space under it.

    Periodic and frictionless, at a fixed mean pressure: û = 2 p̂ / |q|, p ≥ 0, u ≥ h + offset,
    with equality where p > 0. Solved by ADMM. The displacement has zero mean.
    """
    radius = np.hypot(*np.meshgrid(*[np.arange(-8, 9)] * 2))
    deviations = np.where((radius > 0) & (radius <= 8), np.maximum(radius, 1.5) ** -1.8, 0)
    amplitudes = gaussian_amplitudes(np.random.default_rng(seed), count, deviations)
    height = fourier_series(amplitudes / np.linalg.norm(deviations), [points] * 2)
    stiffness = np.pi * np.hypot(*np.meshgrid(*_wavenumbers(points), indexing="ij"))
    mean_pressure, penalty = 3.0, 30.0
    stiffness, obstacle = stiffness.astype(np.float32), height.astype(np.float32)
    displacements = []
    for part in np.array_split(obstacle, max(1, count // 16)):
        above, dual = part.copy(), np.zeros_like(part)
        for _ in range(150):
            spectrum = fft.rfft2(above - dual) * (penalty / (penalty + stiffness))
            displacement = fft.irfft2(spectrum, part.shape[1:]) - mean_pressure / penalty
            above = np.maximum(displacement + dual, part)
            dual += displacement - above
        displacements.append(displacement - displacement.mean(axis=(1, 2), keepdims=True))
    return height[:, None], np.concatenate(displacements)[:, None]


def poisson_pairs(seed: int, count: int, points: int) -> Pairs:
    """f → u, where −Δu = f and u = 0 on the walls. f has 16² sine modes, weighted by |k|."""
    order = np.arange(1, 17)
    squares = order[:, None] ** 2 + order**2
    source = np.random.default_rng(seed).uniform(-1, 1, (count, 1, 16, 16)) * squares**0.5
    source *= np.pi / 16**2
    return sine_series(source, points), sine_series(source / (np.pi**2 * squares), points)


def allen_cahn_pairs(seed: int, count: int, points: int) -> Pairs:
    """u(0) → u(0.0002), where u_t = Δu − 220² u (u² − 1) and u = 0 on the walls.

    u(0) has 24² sine modes, weighted by |k|^(−2r) with r in [0.7, 1].
    """
    rng = np.random.default_rng(seed)
    order = np.arange(1, 25)
    draws = rng.uniform(-1, 1, (count, 24 * 24 + 1))
    decay = (0.85 + 0.15 * draws[:, -1]).reshape(-1, 1, 1, 1)
    amplitudes = draws[:, :-1].reshape(-1, 1, 24, 24) * (order[:, None] ** 2 + order**2) ** -decay
    initial = sine_series(amplitudes * np.pi / 24**2, points)
    return initial, allen_cahn_solution(initial)


def allen_cahn_solution(initial: Floats) -> Floats:
    """Solve on the grid of `initial`, by Strang splitting."""
    steps, waves = 40, np.pi * np.arange(1, initial.shape[-1] + 1)
    step = 2e-4 / steps
    diffusion = np.exp(-step / 2 * (waves[:, None] ** 2 + waves**2)).astype(np.float32)
    growth = float(np.exp(2 * 220**2 * step))
    spectrum = fft.dstn(initial.astype(np.float32), axes=(2, 3))
    for _ in range(steps):
        state = fft.idstn(spectrum * diffusion, axes=(2, 3))
        state *= np.sqrt(growth / (1 + (growth - 1) * state**2))
        spectrum = fft.dstn(state, axes=(2, 3)) * diffusion
    return fft.idstn(spectrum, axes=(2, 3))


def resolved_allen_cahn_pairs(seed: int, count: int, points: int) -> Pairs:
    """The same, solved on a grid 3 times finer and cut to this grid's band.

    Its fronts are under a cell of 64² wide, so a solve on that grid is 4% from this one.
    """
    band = Frame((Axis(periodic=False),) * 2, (points,) * 2)
    solved = allen_cahn_pairs(seed, count, 3 * points)[1]
    initial = allen_cahn_pairs(seed, count, points)[0]
    return initial, band.synthesise(band.analyse(solved), band.modes)


def darcy_pairs(folder: Path, name: str) -> Pairs:
    """Read permeability → pressure from a file of the neuraloperator 0.3.0 wheel."""
    data = torch.load(folder / f"darcy_{name}.pt", weights_only=True)
    return data["x"].float().numpy()[:, None], data["y"].numpy()[:, None]


def _wavenumbers(points: int) -> Pairs:
    return fft.fftfreq(points, 1 / points), fft.rfftfreq(points, 1 / points)


def sine_series(amplitudes: Floats, points: int) -> Floats:
    """Sample Σ a_jk sin(π j x) sin(π k y), with j and k from 1, at the cells' centres."""
    cells = (np.arange(points) + 0.5) / points
    sines = np.sin(np.pi * np.outer(np.arange(1, amplitudes.shape[-1] + 1), cells))
    return sines.T @ amplitudes @ sines


@dataclass(frozen=True)
class Problem:
    """A generated problem: `pairs(seed, count, points)`, and how it is trained on."""

    pairs: Callable[[int, int, int], Pairs]
    periodic: bool
    points: int
    samples: int
    resolutions: tuple[int, ...] = ()

    def sweep(self, seed: int, count: int) -> dict[int, Pairs]:
        """Return the same pairs at each resolution. Periodic ones are solved on the finest."""
        if not self.periodic:
            return {points: self.pairs(seed, count, points) for points in self.resolutions}
        finest = max(self.resolutions)
        inputs, outputs = self.pairs(seed, count, finest)
        picks = {
            n: (..., *[slice(0, None, finest // n)] * (inputs.ndim - 2)) for n in self.resolutions
        }
        return {points: (inputs[pick], outputs[pick]) for points, pick in picks.items()}


PROBLEMS = {
    "burgers": Problem(burgers_pairs, True, 256, 8192, (36, 48, 72, 128, 288, 576, 1152)),
    "contact": Problem(contact_pairs, True, 64, 1024, (24, 32, 48, 64, 96, 192)),
    "poisson": Problem(poisson_pairs, False, 64, 1024, (32, 48, 64, 96, 128, 192)),
    "allen_cahn": Problem(resolved_allen_cahn_pairs, False, 64, 1024),
    "allen_cahn_on_its_grid": Problem(allen_cahn_pairs, False, 64, 1024),
}
NAMES = (*PROBLEMS, "darcy", "obstacle", "front")
TRAINING_SEED, TEST_SEED = 1, 3
TEST_SAMPLES, SWEEP_SAMPLES = 256, 16


@dataclass(frozen=True)
class Sources:
    """Where each problem's pairs come from. Generated ones are kept in `out`, for the next run."""

    out: Path
    darcy: Path
    fields: Path

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        """Add an option for each folder."""
        parser.add_argument("--out", type=Path, required=True)
        parser.add_argument("--darcy", type=Path, help="The neuraloperator 0.3.0 wheel's *.pt.")
        parser.add_argument("--fields", type=Path, help="Holds obstacle*.npz and front*.npz.")

    def training(self, name: str) -> Pairs:
        """Return the pairs to train on."""
        if name in PROBLEMS:
            return self._generated(name, TRAINING_SEED, PROBLEMS[name].samples)
        return darcy_pairs(self.darcy, "train_16") if name == "darcy" else self.recorded(name)

    def test(self, name: str) -> Pairs:
        """Return ordinary pairs that training never sees."""
        if name in PROBLEMS:
            return self._generated(name, TEST_SEED, TEST_SAMPLES)
        return self.sweep(name)[16] if name == "darcy" else self.recorded(f"{name}_test")

    def sweep(self, name: str) -> dict[int, Pairs]:
        """Return test pairs by resolution."""
        if name == "darcy":
            return {points: darcy_pairs(self.darcy, f"test_{points}") for points in (16, 32)}
        return PROBLEMS[name].sweep(TEST_SEED, SWEEP_SAMPLES) if name in PROBLEMS else {}

    def recorded(self, name: str) -> Pairs:
        """Read a file of the `fields` folder."""
        return _pairs_in(self.fields / f"{name}.npz")

    def _generated(self, name: str, seed: int, count: int) -> Pairs:
        path, problem = self.out / f"{name}.{seed}.npz", PROBLEMS[name]
        if not path.exists():
            inputs, outputs = np.float32(problem.pairs(seed, count, problem.points))
            np.savez(path, inputs=inputs, outputs=outputs)
        return _pairs_in(path)


def _pairs_in(path: Path) -> Pairs:
    with np.load(path) as arrays:
        return arrays["inputs"], arrays["outputs"]
