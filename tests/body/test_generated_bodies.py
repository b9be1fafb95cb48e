"""Robots of random shape, with prismatic, continuous and mimic joints, and several limbs."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from robots import scores

from reno_ros import Recording, SwitchedModel, identify
from reno_ros.body.description import RobotDescription
from reno_ros.body.rigid_body import AT_REST, BASE, RigidBody
from reno_ros.switched.model.file import model_json

DT = 0.004


def random_urdf(random, limbs, joints):
    """A waist carries the limbs. Each has a mimic joint in its chain, and one on a side branch."""

    def numbers(spread):
        return " ".join(map(str, random.normal(0, spread, 3)))

    def part(name, parent, kind, mimic=""):
        return f"""<link name="{name}_link"><inertial><origin xyz="{numbers(0.05)}"/>
        <mass value="{random.uniform(0.5, 2)}"/><inertia ixx="0.02" iyy="0.02"
        izz="0.02"/></inertial> </link><joint name="{name}" type="{kind}"><parent
        link="{parent}"/><child link="{name}_link"/>
        <origin xyz="{numbers(0.15)}" rpy="{numbers(1)}"/><axis xyz="0 0 1"/>{mimic}</joint>"""

    parts = [part("waist", "world", "continuous")]
    for limb in "ab"[:limbs]:
        parent = "waist_link"
        for number in range(joints):
            kind = "prismatic" if number == 3 else "revolute"
            mimic = f'<mimic joint="{limb}1" multiplier="-0.5"/>' * (number == 2)
            parts.append(part(f"{limb}{number}", parent, kind, mimic))
            parent = f"{limb}{number}_link"
        aside = f'<mimic joint="{limb}1" multiplier="0.8"/>'
        parts.append(part(f"{limb}_piston", f"{limb}0_link", "revolute", aside))
    return f'<robot name="random"><link name="world"/>{"".join(parts)}</robot>'


@given(st.integers(0, 10_000), st.integers(1, 2), st.integers(6, 8))
@settings(derandomize=True, max_examples=6, deadline=None)
def test_each_tips_force_is_found(seed, limbs, joints):
    random = np.random.default_rng(seed)
    urdf = random_urdf(random, limbs, joints)
    description, tips = (
        RobotDescription(urdf),
        [f"{limb}{joints - 1}_link" for limb in "ab"[:limbs]],
    )
    body, times = RigidBody(description, description.driven, tips), DT * np.arange(4000)
    paces, phases = random.uniform(0.7, 2.5, (2, len(body.joints)))
    sizes = np.array([0.1 if name.endswith("3") else 0.8 for name in body.joints])
    q, v = (
        sizes * np.sin(np.outer(times, paces) + phases),
        sizes * paces * np.cos(np.outer(times, paces) + phases),
    )
    roots = np.zeros((len(q), BASE))
    terms = body.terms(q, np.c_[roots, v], np.c_[roots + AT_REST, -(paces**2) * q])
    masses = body.parameters * random.uniform(0.9, 1.1, (len(body.parameters), 1))
    efforts = (terms.regressor @ masses.ravel())[:, BASE:] + 0.3 * np.tanh(v / 0.01) + 0.4 * v
    pushing = np.sin(times[:, None] * [2.0, 2.7][:limbs] - 2) > 0.5
    forces = pushing[..., None] * [15.0, -10.0, 20.0]
    efforts -= np.einsum("rtij,rti->rj", body.expansion(q, v).jacobians[..., BASE:], forces)
    efforts += 0.05 * random.normal(size=efforts.shape)
    names = [[f"{joint}.{field}" for joint in body.joints] for field in ("pos", "torque")]
    recording = Recording.from_arrays(times, q, efforts, *names)

    model = SwitchedModel.from_json(model_json(identify(recording, urdf=urdf)))
    found = model.predict(recording).tips
    assert list(model.tips) == tips and found.sound.mean() > 0.95 and not model.surfaces
    assert model.quality.bounded
    assert scores(pushing.astype(int), found.contacts).min() > 0.96
    assert np.median(np.linalg.norm(found.forces - forces, axis=2)[pushing]) < 2.5
