"""The pad's finite-element solver."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.physics.pad.contact import Indenter, add_contact_forces
from reno_ros.physics.pad.descent import Descent, minimise
from reno_ros.physics.pad.elements import internal_forces
from reno_ros.physics.pad.linear import LinearLayer, WarpedLayer
from reno_ros.physics.pad.mesh import Mesh, Refinement, surface_map
from reno_ros.physics.pad.problem import POINTS, WIDTH
from reno_ros.settings import Settings, setting

MAX_POINTS = 1024
# The preconditioner's spring, as a share of the penalty: between a free node's and a pressed one's.
SPRING_SHARE = 0.15
# Pressed nodes are stiffer than that spring, so steps are shortened.
STEP_SHARE = 0.4
# A cold solve starts from a mesh half as fine, unless that would have fewer elements than this.
COARSEST = 8
# The start need not be converged beyond its own mesh's error.
START_TOLERANCE = 2e-2
# Under a hard press a coarse mesh slowly buckles, so it is given no time to.
START_EVALUATIONS = 16
# A top element stretched this much has let the tip slip between its nodes. Real ones stay under 2.
LONGEST_STRETCH = 3.0
# What float32 rounding leaves of gᵀH⁻¹g.
_ROUNDING = 1e-11


@dataclass(frozen=True)
class PadSettings(Settings):
    """The mesh, the material and when to stop."""

    elements: int = setting(95, "Elements along each side.", low=4, high=256)
    layers: int = setting(9, "Elements through the thickness.", low=1, high=32)
    bulk: float = setting(50.0, "The bulk modulus, in shear moduli.", low=1, high=1000)
    penalty: float = setting(300.0, "Contact pressure per overlap.", low=1, high=1e4)
    tolerance: float = setting(1e-3, "The relative error in the energy norm.", low=1e-6, high=0.5)
    most_evaluations: int = setting(300, "Force evaluations before a start is given up.", low=1)


class NotConverged(RenoError):
    """The solver found no equilibrium that can be trusted."""


class Solution(NamedTuple):
    """(4, x, y) cell-centred fields, the normal force, every node's displacement, and the work."""

    fields: np.ndarray
    force: float
    state: np.ndarray
    evaluations: int


class PadSolver:
    """Finds the pad's equilibrium under a rigid, frictionless indenter, on one thread."""

    def __init__(self, settings: PadSettings | None = None) -> None:
        self.settings = settings = settings or PadSettings()
        self.mesh = mesh = Mesh(settings.elements, settings.layers)
        self._linear = LinearLayer(mesh, settings.bulk, SPRING_SHARE * settings.penalty)
        self._heights = np.diff(mesh.levels).astype(np.float32)
        self._springs = settings.penalty * mesh.areas
        self._threads = ThreadpoolController()
        self._coarser: PadSolver | None = None
        if settings.elements // 2 >= COARSEST:
            halved = {"elements": settings.elements // 2, "layers": (settings.layers + 1) // 2}
            self._coarser = PadSolver(replace(settings, **halved))
            self._refine = Refinement(self._coarser.mesh, mesh)

    def solve(
        self, penetration: ArrayLike, start: Solution | None = None, points: int = POINTS
    ) -> Solution:
        """Solve for an (x, y) cell-centred penetration, from a nearby solution if there is one.

        The fields have `points`² cells. Raises `NotConverged`, a `RenoError`, on failure.
        """
        indenter = Indenter(_checked(penetration))
        if start and (start.state.shape != self.mesh.shape or not np.isfinite(start.state).all()):
            raise RenoError("the start must be a solution on this solver's mesh")
        if not 1 <= points <= MAX_POINTS:
            raise RenoError(f"points must be 1 to {MAX_POINTS}, not {points}")
        load, evaluations = np.zeros(self.mesh.shape[2:]), 0
        with self._threads.limit(limits=1, user_api="blas"):
            for first in self._starts(indenter, start):
                state, spent, converged = self._settle(
                    indenter, first, self.settings.tolerance, self.settings.most_evaluations, load
                )
                evaluations += spent
                if converged and self._greatest_stretch(state) <= LONGEST_STRETCH:
                    top = np.concatenate([state[-1], [load / self.mesh.areas]], dtype=np.float32)
                    fields = surface_map(self.mesh, points)(top)
                    return Solution(fields, float(load.sum()), state, evaluations)
        raise NotConverged(
            f"the pad's solver found no equilibrium in {evaluations} evaluations: "
            "the press is too deep or too sharp for the mesh"
        )

    def _starts(self, indenter: Indenter, nearby: Solution | None) -> Iterator[np.ndarray]:
        """Yield ever slower and safer states to start from."""
        if nearby:
            yield nearby.state
        if self._coarser:
            yield self._refine(self._coarser._guess(indenter))
        yield self._pinned(indenter)

    def _guess(self, indenter: Indenter) -> np.ndarray:
        if not self._coarser:
            return self._pinned(indenter)
        start = self._refine(self._coarser._guess(indenter))
        return self._settle(indenter, start, START_TOLERANCE, START_EVALUATIONS).point

    def _pinned(self, indenter: Indenter) -> np.ndarray:
        """Press straight down. From rest, nodes that the indenter pushed aside would part."""
        rest, most = np.zeros(self.mesh.shape, np.float32), self.settings.most_evaluations
        return self._settle(indenter, rest, START_TOLERANCE, most, slip=0.0).point

    def _greatest_stretch(self, state: np.ndarray) -> float:
        spread = max(np.diff(state[-1, axis], axis=axis).max() for axis in (0, 1))
        return float(1 + spread / self.mesh.spacing)

    def _settle(
        self,
        indenter: Indenter,
        start: np.ndarray,
        tolerance: float,
        most_evaluations: int,
        load: Floats | None = None,
        slip: float = 1 / WIDTH,
    ) -> Descent:
        """Descend from a state, and leave the top nodes' normal forces in `load`."""
        shape, settings = self.mesh.shape, self.settings
        pushes = np.zeros(shape[2:]) if load is None else load
        spacing, bulk = np.float32(self.mesh.spacing), np.float32(settings.bulk)
        spline = indenter.coefficients, indenter.ceiling

        def gradient_at(point: Any) -> Any:
            state, forces = point.reshape(shape), np.empty(shape, np.float32)
            if not internal_forces(state, spacing, self._heights, bulk, forces):
                return None
            add_contact_forces(state[-1], *spline, slip, self._springs, forces[-1], pushes)
            return forces.ravel()

        def preconditioner_at(point: Any) -> Any:
            inverse = WarpedLayer(self._linear, self.mesh, point.reshape(shape), STEP_SHARE)
            return lambda forces: inverse(forces.reshape(shape)).ravel()

        def is_done(point: Any, remaining: float) -> bool:
            work = -np.vdot(point.reshape(shape)[-1, 2], pushes)
            return bool(remaining <= tolerance**2 * work + _ROUNDING)

        end = minimise(gradient_at, preconditioner_at, start.ravel(), is_done, most_evaluations)
        return end._replace(point=end.point.reshape(shape))


def _checked(penetration: ArrayLike) -> Floats:
    try:
        values = np.asarray(penetration, float)
    except (TypeError, ValueError) as error:
        raise RenoError(f"the penetration must be an array of numbers: {error}") from None
    if values.ndim != 2 or not 4 <= min(values.shape) <= max(values.shape) <= MAX_POINTS:
        raise RenoError(
            f"the penetration must be (x, y), with 4 to {MAX_POINTS} cells each, not {values.shape}"
        )
    if not np.isfinite(values).all():
        raise RenoError("the penetration is not finite")
    if values.max() >= 1:
        raise RenoError(f"a penetration of {values.max():.3g} thicknesses goes through the pad")
    return values
