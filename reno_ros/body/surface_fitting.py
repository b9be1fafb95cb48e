"""Proposes the surfaces that one tip's touches lie on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.body.calibration import CORRELATION_SECONDS
from reno_ros.body.robot import Limb
from reno_ros.body.surface import PLACEMENT, Surface, Touches

MAX_SURFACES = 8
# A surface needs this many seconds of touch, and takes in a piece if it explains this share of it.
_LEAST_SECONDS, _MOST = 0.25, 0.8
# Friction turns a force from the normal by about this many radians, and by no more than the second.
_USUAL_TILT, _MOST_TILT = 0.3, 1.0
# A surface's damping over its stiffness is about this many seconds.
_USUAL_LAG = 0.01
# A surface is hard unless it gives by this many standard errors, and by this share of the reach.
_STANDARD_ERRORS, _LEAST_GIVE = 4.0, 1e-4
# If a surface may give by more than this share of the reach, and may not, it is not yet known.
_HARD_DEPTH = 0.001
# The tip slides once it moves at this share of the reach a second.
_SLIDING = 0.01
# A free tip that stays in a surface for these seconds, near where it was touched, shows it gone.
_GONE_SECONDS, _NEARBY = 0.1, 0.1
# Two fits are of one surface if their normals are within this many radians, and their planes within
# this share of the reach.
_SAME_TILT, _SAME_HEIGHT = 0.35, 0.01


def misfits(surfaces: Sequence[Surface], touches: Touches) -> tuple[Ints, Floats]:
    """Return each touch's nearest active surface, and its misfit there."""
    table = np.full((len(surfaces) + 1, len(touches.points)), np.inf)
    for number, surface in enumerate(surfaces):
        table[number] = surface.misfits(touches) if surface.active else np.inf
    return table.argmin(axis=0), table.min(axis=0)


@dataclass(frozen=True, eq=False)
class SurfaceFinder:
    """Rows are `spacing` seconds apart. `free` has the tip's places while it touched nothing.

    `tolerance` is in newtons. Each surface adds to it the force of a misplaced tip.
    """

    limb: Limb
    touches: Touches
    free: Floats
    spacing: float
    tolerance: float

    def surfaces(self, known: Sequence[Surface] = ()) -> list[Surface]:
        """Group the touches by plane. The `known` surfaces keep their places in the list."""
        groups: list[tuple[Surface, Bools]] = []
        for piece in np.unique(self.touches.pieces):
            self._assign(self.touches.pieces == piece, groups)
        found: list[tuple[np.intp, Surface]] = []
        taken = np.zeros(len(self.touches.pieces), bool)
        # A small group may be a corner or a landing, which a larger one explains as well.
        for _, rows in sorted(groups, key=lambda group: -group[1].sum()):
            surface = self._fit(rows & ~taken)
            if surface and (refit := self._fit((surface.misfits(self.touches) <= 1) & ~taken)):
                surface = refit if refit.seconds > surface.seconds else surface
            if surface and self._is_real(surface, [other for _, other in found]):
                found.append((rows.argmax(), surface))
                taken |= surface.misfits(self.touches) <= 1
        return self._numbered([surface for _, surface in sorted(found, key=lambda f: f[0])], known)

    def _assign(self, piece: Bools, groups: list[tuple[Surface, Bools]]) -> None:
        own = self.touches.take(piece)
        for number, (surface, rows) in enumerate(groups):
            is_on = (surface.misfits(own) <= 1).mean() > _MOST
            joined = surface if is_on else self._fit(rows | piece)
            parts = own, self.touches.take(rows)
            if is_on or (joined and all((joined.misfits(p) <= 1).mean() > _MOST for p in parts)):
                groups[number] = joined or surface, rows | piece
                return
        if len(groups) < 4 * MAX_SURFACES and (alone := self._fit(piece)):
            groups.append((alone, piece))

    def _fit(self, rows: Bools) -> Surface | None:
        """Fit height = tilt · place − give · force − lag · speed, or fail if that is no surface."""
        points, velocities, forces, _ = touches = self.touches.take(rows)
        if len(points) < 8:
            return None
        reach, centre, weights = self.limb.reach, points.mean(axis=0), np.ones(len(points))
        usual = float(np.median(np.linalg.norm(forces, axis=1)))
        normal = pushed = _unit(forces.mean(axis=0))
        scatter, share = PLACEMENT * reach, min(self.spacing / CORRELATION_SECONDS, 1)
        for _ in range(4):
            along = np.linalg.svd(normal[None])[2][1:]
            places = (points - centre) @ along.T
            x = np.c_[places, -forces @ normal, -velocities @ normal, np.ones(len(points))]
            heights = (points - centre) @ normal
            prior = np.r_[[_USUAL_TILT**-2] * 2, (usual / reach) ** 2, _USUAL_LAG**-2, reach**-2]
            weighted = x.T * (share * weights / scatter**2)
            covariance = np.linalg.inv(weighted @ x + np.diag(prior))
            fit = covariance @ (weighted @ heights - prior * np.r_[along @ pushed, 0, 0, 0])
            errors = heights - x @ fit
            scatter = max(1.5 * float(np.median(np.abs(errors))), 0.1 * _LEAST_GIVE * reach)
            weights = 1 / (1 + (errors / (3 * scatter)) ** 2)
            normal = _unit(normal - fit[:2] @ along)
        give = fit[2]
        doubt = _STANDARD_ERRORS * np.sqrt(covariance[2, 2]) + _LEAST_GIVE * reach / usual
        # What a hand pushes moves with the force, and a surface gives against it.
        if give < -doubt or normal @ pushed < np.cos(_MOST_TILT):
            return None
        stiffness, damping, is_hard = 1 / (max(give, 0) + doubt), 0.0, bool(give < doubt)
        point = centre + np.median((points - centre + forces / stiffness) @ normal) * normal
        if not is_hard:
            # The force is the noisier, and noise in a regressor would bias the stiffness.
            x = np.c_[(point - points) @ normal, -velocities @ normal, np.ones(len(points))]
            root = np.sqrt(weights)
            stiffness, damping, preload = np.linalg.lstsq(
                x * root[:, None], forces @ normal * root, None
            )[0]
            if not stiffness > 0:
                return None
            point = point + preload / stiffness * normal
        tolerance = self.tolerance + stiffness * PLACEMENT * reach
        numbers = float(stiffness), max(float(damping), 0.0), self._friction(touches, normal)
        seconds = len(points) * self.spacing
        surface = Surface(
            self.limb.tip, normal, point, *numbers, is_hard, float(tolerance), seconds
        )
        return surface if (surface.misfits(touches) <= 1).mean() > _MOST else None

    def _friction(self, touches: Touches, normal: Floats) -> float | None:
        along = touches.velocities - np.outer(touches.velocities @ normal, normal)
        speeds, pressing = np.linalg.norm(along, axis=1), touches.forces @ normal
        sliding = (speeds > max(_SLIDING * self.limb.reach, np.median(speeds) / 2)) & (pressing > 0)
        if sliding.sum() * self.spacing < _LEAST_SECONDS:
            return None
        drag = -(touches.forces * along).sum(axis=1)[sliding] / speeds[sliding]
        return max(float(drag @ pressing[sliding] / (pressing[sliding] ** 2).sum()), 0.0)

    def _is_real(self, surface: Surface, larger: Sequence[Surface]) -> bool:
        """A hand or an error of the load fits some plane too, for a while."""
        reach, own = self.limb.reach, self.touches.take(surface.misfits(self.touches) <= 1)
        is_approached = (-surface.depths(self.free) > 4 * PLACEMENT * reach).any()
        return bool(
            surface.seconds >= _LEAST_SECONDS
            and is_approached
            and not self._is_gone(surface)
            and (not surface.is_hard or np.median(surface.depths(own.points)) < _HARD_DEPTH * reach)
            and not any(self._apart(surface, other) < 1 for other in larger)
        )

    def _apart(self, new: Surface, old: Surface) -> float:
        tilt = np.arccos(np.clip(new.normal @ old.normal, -1, 1)) / _SAME_TILT
        height = min(abs(new.depths(old.point)), abs(old.depths(new.point)))
        return float(max(tilt, height / (_SAME_HEIGHT * self.limb.reach)))

    def _is_gone(self, surface: Surface) -> bool:
        inside = surface.stiffness * surface.depths(self.free) > 2 * surface.tolerance
        nearby = np.linalg.norm(self.free - surface.point, axis=1) < _NEARBY * self.limb.reach
        return bool((inside & nearby).sum() * self.spacing > _GONE_SECONDS)

    def _numbered(self, found: list[Surface], known: Sequence[Surface]) -> list[Surface]:
        listed = []
        for old in known:
            new = min(found, key=lambda new: self._apart(new, old), default=None)
            if new and self._apart(new, old) < 1:
                found.remove(new)
                listed.append(new)
            else:
                listed.append(replace(old, active=old.active and not self._is_gone(old)))
        for new in found:
            gone = [number for number, old in enumerate(listed) if not old.active]
            if len(listed) < MAX_SURFACES:
                listed.append(new)
            elif gone:
                listed[gone[0]] = new
        return listed


def _unit(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) + 1e-300)
