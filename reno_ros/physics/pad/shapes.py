"""Indenters, as their signed penetration on the pad's cell-centred grid."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError, unknown_name
from reno_ros.physics.pad.problem import POINTS, cell_centres

RADII = 0.5, 3.0
DEPTHS = 0.06, 0.36
# A sphere has no height beyond its equator, so it goes on as the cone of this slope.
STEEPEST = 2.0
# A part's centre lies within this distance of the pad's, along each axis.
REACH = 2.0
# The crease between two parts is rounded over about this height.
_FILLET = 0.04


def sphere(
    radius: float, depth: float, centre: Sequence[float] = (0, 0), points: int = POINTS
) -> Floats:
    """Return the (points, points) penetration of a ball whose tip is `depth` into the pad."""
    if not 0 < radius < np.inf:
        raise RenoError(f"the radius must be positive, not {radius}")
    x, y = _coordinates(points)
    return depth - _conic(np.hypot(x - centre[0], y - centre[1]), radius, 1.0)


def random_press(
    seed: Sequence[int] | np.random.Generator,
    family: str = "mixed",
    depths: tuple[float, float] = DEPTHS,
) -> Floats:
    """Return the penetration of a random shape of one of `FAMILIES`, at a depth in this range."""
    if family not in FAMILIES:
        raise unknown_name("family", family, FAMILIES)
    random = np.random.default_rng(seed)
    surface = FAMILIES[family](random)
    return surface - surface.max() + random.uniform(*depths)


def _coordinates(points: int = POINTS) -> tuple[Floats, Floats]:
    return cell_centres(points)[:, None], cell_centres(points)[None, :]


def _conic(distance: Floats, radius: float, roundness: float) -> Floats:
    """Return the height of a circle (roundness 1), a parabola (0) or a hyperbola (below 0)."""
    near = distance
    if roundness > 0:
        near = np.minimum(distance, radius * STEEPEST / np.sqrt(1 + roundness * STEEPEST**2))
    height = near**2 / (radius + np.sqrt(radius**2 - roundness * near**2))
    return height + STEEPEST * (distance - near)


def _placed(random: Generator) -> tuple[Floats, Floats]:
    """Return the grid's coordinates in a part's own frame, which is shifted and turned."""
    x, y = (axis - random.uniform(-REACH, REACH) for axis in _coordinates())
    angle = random.uniform(0, 2 * np.pi)
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def _part(random: Generator) -> Floats:
    """Return a rounded point, segment, rectangle or ring."""
    along, across = _placed(random)
    kind = random.choice(["point", "segment", "rectangle", "ring"], p=[0.35, 0.25, 0.2, 0.2])
    if kind == "ring":
        # The offset rounds the crease on the ring's axis.
        distance = np.abs(np.sqrt(along**2 + across**2 + 0.04) - random.uniform(0.6, 1.3))
    else:
        length = random.uniform(0, 1.2) * (kind != "point")
        breadth = random.uniform(0, 0.6) * (kind == "rectangle")
        distance = np.hypot((np.abs(along) - length).clip(0), (np.abs(across) - breadth).clip(0))
    radius = random.uniform(*RADII)
    return -_conic(distance, radius, random.choice([1.0, 0.0, -random.uniform(0, 2)]))


def _smooth_maximum(surfaces: Sequence[Floats], fillet: float = _FILLET) -> Floats:
    highest = np.max(surfaces, axis=0)
    return highest + fillet * np.log(sum(np.exp((each - highest) / fillet) for each in surfaces))


def _mixed(random: Generator) -> Floats:
    """One to three parts. Half are tilted, half are rough, and some stand on a flat plate."""
    parts = [_part(random) - random.uniform(0, 0.15) for _ in range(random.integers(1, 4))]
    if random.random() < 0.15:
        parts.append(np.full_like(parts[0], -random.uniform(0.9, 3)))
    x, y = _coordinates()
    tilt = random.uniform(-0.08, 0.08, 2) * random.integers(2)
    surface = _smooth_maximum(parts) + tilt[0] * x + tilt[1] * y
    roughness = random.uniform(0, 0.005) * random.integers(2)
    for along_x, along_y, phase in random.uniform(-1, 1, (6, 3)) * (5, 5, np.pi):
        surface += roughness * np.cos(along_x * x + along_y * y + phase)
    return surface


def _pyramid(random: Generator) -> Floats:
    """The blunt corner of three flat faces."""
    along, across = _placed(random)
    slope, angles = random.uniform(0.3, 0.8), np.arange(3) * 2 * np.pi / 3
    faces = [slope * (along * np.cos(angle) + across * np.sin(angle)) for angle in angles]
    return -_smooth_maximum(faces, random.uniform(0.08, 0.15))


def _ribbed(random: Generator) -> Floats:
    """A dome with parallel ribs, like a knurled knob."""
    along, across = _placed(random)
    ribs = random.uniform(0.02, 0.05) * np.cos(2 * np.pi * along / random.uniform(0.9, 1.4))
    return ribs - _conic(np.hypot(along, across), random.uniform(2, 3), 0.0)


# The shipped model is trained on the first only.
FAMILIES: dict[str, Callable[[Generator], Floats]] = {
    "mixed": _mixed,
    "pyramid": _pyramid,
    "ribbed": _ribbed,
}
