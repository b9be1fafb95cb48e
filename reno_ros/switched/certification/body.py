"""Certifies a body's surfaces with the tree, and measures how well the body predicts.

The solver's problem has the regressors (tip's place, speed along the normal, 1), and the output
normal force over tolerance. A touch takes its normal and its tolerance from its nearest surface.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.body.readings import AT_TIP
from reno_ros.body.surface import Surface
from reno_ros.body.surface_fitting import misfits
from reno_ros.body.survey import is_held_out
from reno_ros.body.touches import Skim
from reno_ros.signals.pairs import Pairs
from reno_ros.signals.steps import Steps
from reno_ros.switched.certification.tree import RepairTree, TreeCounts
from reno_ros.switched.model.band import Band, band_steps
from reno_ros.switched.model.body_modes import body_ends, body_sampling, efforts_of
from reno_ros.switched.model.certificate import Skill
from reno_ros.switched.regression import Standardiser

_NODES = 60
_MOST_ORIGINS = 150
_DIVERGED = 1e15
# A repair may turn a surface by this many radians and change its stiffness by this share. More than
# that fits the misses, and no longer the surface.
_MOST_REPAIR = 0.05


class SurfaceProblem(NamedTuple):
    """`matrices` (modes, 1, 5) are those of the surfaces `numbers`, and `labels` index both."""

    x: Floats
    y: Floats
    labels: Ints
    matrices: Floats
    numbers: list[int]


def surface_problem(skim: Skim, surfaces: Sequence[Surface]) -> SurfaceProblem | None:
    """Pose the problem for the touches of every tip that has a surface, if any has."""
    numbers, parts = [number for number, each in enumerate(surfaces) if each.active], []
    for tip, name in enumerate(skim.body.robot.tips):
        if own := [i for i, number in enumerate(numbers) if surfaces[number].tip == name]:
            touches, listed = skim.touches(tip), [surfaces[numbers[i]] for i in own]
            nearest, misfit = misfits(listed, touches)
            normals = np.array([each.normal for each in listed])[nearest]
            tolerances = np.array([each.tolerance for each in listed])[nearest]
            x = np.c_[touches.points, (touches.velocities * normals).sum(axis=1)]
            y = (touches.forces * normals).sum(axis=1) / tolerances
            parts.append((x, y[:, None], np.where(misfit <= 1, np.array(own)[nearest], -1)))
    if not parts:
        return None
    x, y, labels = map(np.concatenate, zip(*parts, strict=True))
    return SurfaceProblem(x, y, labels, np.array([_matrix(surfaces[n]) for n in numbers]), numbers)


def certified_surfaces(
    skim: Skim, surfaces: Sequence[Surface], budget: float, counts: TreeCounts
) -> tuple[tuple[Surface, ...], int, int]:
    """Return the surfaces, repaired if that earns a "yes", the samples left out, and all."""
    problem = surface_problem(skim, surfaces)
    if problem is None or not len(problem.y):
        return (*surfaces,), *doubted(skim)
    count, repaired = len(problem.y), list(surfaces)
    tree = RepairTree(problem.matrices, Standardiser.of(problem.x), np.ones(1), count, counts)
    tree.add(Pairs(problem.x, problem.y, np.zeros(count, bool), np.ones(count)), problem.labels)
    left_out = int((problem.labels < 0).sum())
    if tree.solve(int(budget * count), _NODES).verdict == "yes" and left_out > budget * count:
        for number, matrix in zip(problem.numbers, tree.dynamics, strict=True):
            repaired[number] = _repaired(surfaces[number], matrix[0])
        again = surface_problem(skim, repaired)
        if again and (missed := int((again.labels < 0).sum())) <= budget * count:
            counts.repairs += 1
            return (*repaired,), missed, count
    return (*surfaces,), left_out, count


def doubted(skim: Skim) -> tuple[int, int]:
    """Count the samples that are in doubt, and all that can say anything of the model.

    Frozen efforts cannot. They are also what a robot at rest reports, if it reports its commands.
    """
    found = skim.readings
    judged = found.settled & found.alive
    return int((judged & ~found.sound).sum()), int(judged.sum())


def body_skills(
    skim: Skim, steps: Steps, horizon: int
) -> tuple[tuple[Skill, ...], tuple[Skill, ...]]:
    """Return the skills on held-out rows and on all."""
    body, found, skills = skim.body, skim.readings, []
    pairs, modes, *origins = _origins(skim, steps, horizon)
    states, inputs = pairs.points[:, : pairs.states], pairs.inputs
    for at in origins:
        firsts, own = skim.rows[at] + 1, []
        for ahead in (1, horizon):
            truth, spans = states[firsts + ahead], np.c_[firsts, firsts + ahead]
            arguments = found.take(at), states[firsts], modes[at], inputs, pairs.lengths, spans
            ends = np.nan_to_num(body_ends(body, *arguments), nan=_DIVERGED).clip(
                -_DIVERGED, _DIVERGED
            )
            guesses = ends, states[firsts], states.sum(axis=0) / len(states)
            sizes = (np.sqrt(((g - truth) ** 2).sum(axis=0) / max(len(at), 1)) for g in guesses)
            own.append(Skill(ahead, *sizes))
        skills.append(tuple(own))
    return skills[0], skills[1]


def body_band(skim: Skim, steps: Steps, horizon: int) -> Band:
    """Measure it up to the horizon, on held-out rollouts that know no more than the state."""
    pairs, modes, at, _ = _origins(skim, steps, horizon)
    rows, ahead = skim.rows[at, None] + 1 + np.arange(horizon + 1), band_steps(horizon)
    states, ahead = pairs.points[rows, : pairs.states], ahead[ahead <= horizon]
    efforts = efforts_of(skim.body, pairs.inputs[rows[:, :-1]])
    paths = (
        skim.body.dynamics.roll(states[:, 0], efforts, modes[at])[0] if len(at) else states[:, 1:]
    )
    misses = np.nan_to_num(paths - states[:, 1:], nan=_DIVERGED).clip(-_DIVERGED, _DIVERGED)
    return Band.of(ahead, [misses[:, step - 1] for step in ahead], pairs.states)


def _origins(skim: Skim, steps: Steps, horizon: int) -> tuple[Pairs, Ints, Ints, Ints]:
    """Return the pairs, each reading's mode, and readings to start from: held-out ones, and any."""
    body, found = skim.body, skim.readings
    pairs, whole = body_sampling(body).pairs(steps)
    breaks = np.r_[np.cumsum(~whole | pairs.starts), np.full(horizon + 1, -1)]
    usable = found.sound & (breaks[skim.rows] == breaks[skim.rows + horizon + 1])
    # A tip that presses where there are surfaces is left to them. Any other touch is unknown.
    has_surface = np.isin(body.robot.tips, [each.tip for each in body.surfaces if each.active])
    held = found.contacts & ~(has_surface & (found.places == AT_TIP))
    tested, others = (
        at[:: len(at) // _MOST_ORIGINS + 1]
        for at in map(
            np.flatnonzero, (usable & is_held_out(skim.rows, body.sensing.timing.dt), usable)
        )
    )
    return pairs, held @ (1 << np.arange(held.shape[1])), tested, others


def _matrix(surface: Surface) -> Floats:
    spring = surface.stiffness * surface.normal
    return np.r_[-spring, -surface.damping, spring @ surface.point][None] / surface.tolerance


def _repaired(surface: Surface, row: Floats) -> Surface:
    spring, (damping, preload) = -row[:3] * surface.tolerance, row[3:] * surface.tolerance
    if np.linalg.norm(spring / surface.stiffness - surface.normal) > _MOST_REPAIR:
        return surface
    stiffness = float(np.linalg.norm(spring))
    normal = spring / stiffness
    point = surface.point + (preload / stiffness - normal @ surface.point) * normal
    return replace(
        surface, normal=normal, point=point, stiffness=stiffness, damping=max(-damping, 0.0)
    )
