"""Writes a skeleton as MuJoCo's MJCF."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from reno_ros.arrays import Floats
from reno_ros.physics.urdf.description import Inertial
from reno_ros.physics.urdf.skeleton import Skeleton

# MuJoCo refuses a moving body with no mass or no inertia.
_LEAST_MASS, _LEAST_INERTIA = 1e-6, 1e-9


def numbers(values: ArrayLike) -> str:
    """Return numbers as an attribute's text."""
    return " ".join(map(repr, np.asarray(values, dtype=float).ravel().tolist()))


def marker(name: str, position: Floats, inside: str = "") -> str:
    """Return a body of no weight, to carry a site, a geom, a force or a payload."""
    return (
        f'<body name="{name}" pos="{numbers(position)}"><inertial pos="0 0 0" '
        f'mass="{_LEAST_MASS}" diaginertia="{numbers([_LEAST_INERTIA] * 3)}"/>{inside}</body>'
    )


def body_tree(
    skeleton: Skeleton, links: Mapping[str, Inertial], extras: list[tuple[int, str]]
) -> str:
    """Return the nested bodies, with these links' masses. `extras` holds (body, its MJCF)."""
    parts: list[list[Inertial]] = [[] for _ in range(1 + len(skeleton.joints))]
    for link, inertial in links.items():
        body, pose = skeleton.place(link)
        parts[body].append(inertial.moved(pose))

    def contents(body: int) -> str:
        return _inertial(parts[body]) + "".join(text for on, text in extras if on == body)

    limbs = ""
    for limb in skeleton.limbs:
        for index in limb:
            joint, pose = skeleton.joints[index], skeleton.mount(index)[1]
            limbs += (
                f'<body name="body{index + 1}" pos="{numbers(pose[:3, 3])}" {_axes(pose)}>'
                f'<joint type="{"slide" if joint.slides else "hinge"}" '
                f'axis="{numbers(joint.axis)}"/>{contents(index + 1)}'
            )
        limbs += "</body>" * len(limb)
    free = "<freejoint/>" if skeleton.is_legged else ""
    return f'<body name="body0">{free}{contents(0)}{limbs}</body>'


def _axes(pose: Floats) -> str:
    return f'quat="{numbers(np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1))}"'


def _inertial(parts: list[Inertial]) -> str:
    mass = max(sum(part.mass for part in parts), _LEAST_MASS)
    centre = np.sum([part.mass * part.centre for part in parts], axis=0) / mass
    inertia = np.zeros((3, 3))
    for part in parts:
        arm = part.centre - centre
        inertia += part.inertia + part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    moments, axes = np.linalg.eigh(inertia)
    moments = np.maximum(moments, _LEAST_INERTIA)
    # Some published URDFs break the triangle inequality, which no real body can.
    moments[:2] += max(0.0, 1.000001 * moments[2] - moments[0] - moments[1]) / 2
    return (
        f'<inertial pos="{numbers(centre)}" {_axes(axes * np.linalg.det(axes))} '
        f'mass="{numbers(mass)}" diaginertia="{numbers(moments)}"/>'
    )
