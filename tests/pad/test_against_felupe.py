"""FElupe solves the same mesh by Newton's method in float64, with no contact set given."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from reno_ros.physics.pad.problem import WIDTH, cell_centres
from reno_ros.physics.pad.shapes import sphere
from reno_ros.physics.pad.solver import PadSettings, PadSolver

felupe = pytest.importorskip("felupe")

SETTINGS = PadSettings(elements=12, layers=3, tolerance=1e-5)
RADIUS, DEPTH, CENTRE = 2.5, 0.25, np.array([0.3, -0.2])


@pytest.fixture
def pad():
    solver = PadSolver(SETTINGS)
    side = WIDTH * (solver.mesh.nodes - 0.5)
    mesh = felupe.Grid(side, side, solver.mesh.levels)
    mesh.add_points([[CENTRE[0], 0, 1 + RADIUS - DEPTH]])  # The indenter's centre.
    field = felupe.FieldContainer([felupe.Field(felupe.RegionHexahedron(mesh), dim=3)])
    solid = felupe.SolidBodyNearlyIncompressible(felupe.NeoHooke(mu=1), field, bulk=SETTINGS.bulk)
    x, y, z = mesh.points.T
    fixed = np.column_stack([abs(x) == WIDTH / 2, abs(y) == WIDTH / 2, z == 0])
    fixed[(z == 0) | (z > 1)] = True
    return SimpleNamespace(
        solver=solver,
        field=field,
        solid=solid,
        fixed=fixed.ravel(),
        points=mesh.points,
        moving=np.lexsort((y, x, z))[len(side) ** 2 : -1].reshape(SETTINGS.layers, len(side), -1),
        springs=SETTINGS.penalty * solver.mesh.areas,
    )


def difference(pad, items, penetration):
    """Return the relative differences of all displacements and of the force."""
    free, held = np.flatnonzero(~pad.fixed), np.flatnonzero(pad.fixed)
    for raised in DEPTH * np.linspace(0.8, 0, 5):
        pad.field[0].values[-1, 2] = raised
        dofs = {"dof1": free, "dof0": held, "ext0": pad.field[0].values.ravel()[held]}
        felupe.newtonraphson(items=[pad.solid, *items], tol=1e-6, maxiter=40, verbose=0, **dofs)
    theirs = np.moveaxis(pad.field[0].values[pad.moving], -1, 1)
    reactions = pad.solid.assemble.vector(pad.field).toarray().reshape(-1, 3)
    force = -reactions[pad.moving[-1], 2].sum()
    ours = pad.solver.solve(penetration)
    found = np.linalg.norm(ours.state - theirs) / np.linalg.norm(theirs), ours.force / force - 1
    print(f"displacement {found[0]:.1e}, force {found[1]:.1e}")
    return np.abs(found)


def test_a_cylinder_matches_felupes_own_contact(pad):
    """Its penalty is on the normal gap, and ours on the vertical one, so they differ slightly."""
    top, axis = pad.moving[-1], len(pad.points) - 1
    cylinders = [
        felupe.ContactRigidCylinder(
            pad.field,
            top[pad.springs == k],
            axis,
            RADIUS,
            axis=[0, 1, 0],
            multiplier=k,
            curvature=None,
        )
        for k in np.unique(pad.springs)
    ]
    across = np.minimum(np.abs(cell_centres() - CENTRE[0]), 0.95 * RADIUS)
    penetration = np.tile((DEPTH - RADIUS + np.sqrt(RADIUS**2 - across**2))[:, None], 64)
    assert difference(pad, cylinders, penetration).max() < 3e-3


def test_a_ball_matches_felupe_under_the_analytic_penalty(pad):
    top, springs, size = pad.moving[-1].ravel(), pad.springs.ravel(), pad.points.size
    dofs = 3 * top[:, None] + np.arange(3)

    def overlaps():
        at = pad.points[top] + pad.field[0].values[top]
        offset = at[:, :2] - CENTRE
        rise = np.sqrt(np.maximum(RADIUS**2 - (offset**2).sum(axis=1), 0.1))
        normals = np.column_stack([-offset / rise[:, None], np.ones(len(top))])
        centre = pad.points[-1, 2] + pad.field[0].values[-1, 2]
        return np.maximum(at[:, 2] + rise - centre, 0), normals

    def vector(*_, **__):
        overlap, normals = overlaps()
        forces = np.bincount(dofs.ravel(), ((springs * overlap)[:, None] * normals).ravel(), size)
        return sparse.csr_matrix(forces[:, None])

    def matrix(*_, **__):
        overlap, normals = overlaps()
        rows = np.sqrt(springs * (overlap > 0))[:, None] * normals
        root = sparse.csr_matrix((rows.ravel(), (dofs.ravel() // 3, dofs.ravel())), (size, size))
        return root.T @ root

    ball = SimpleNamespace(
        field=pad.field,
        assemble=SimpleNamespace(vector=vector, matrix=matrix, multiplier=None),
        results=SimpleNamespace(update_statevars=lambda: None),
    )
    assert difference(pad, [ball], sphere(RADIUS, DEPTH, CENTRE)).max() < 1e-4
