"""Keeps the tip on or near one surface."""

import math
from collections import deque

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.surface import Surface
from reno_ros.control.arm.contact_mpc import ContactMpc
from reno_ros.control.arm.drives import HeightGoal
from reno_ros.control.arm.estimator import ContactPlane
from reno_ros.control.arm.senses import ArmSenses

# The tip's top speed towards a known surface and away from it, in m/s.
LANDING_SPEED = 0.1
# A surface is where it was thought to be if it is within this share of the reach.
PLACED = 0.005
# The plan keeps the force under this many times the wanted one.
_HIGHEST = 1.1
# A plane's tilt is known to so many radians: one that was fitted, and one that is a guess.
_FITTED_TILT, _GUESSED_TILT = 0.002, 0.1
# Even under a tip that rests, a surface may move by this many metres within a second.
_CREEP = 2e-5
# If the efforts disagree with the depth by over this share of the force, the surface is moving,
# by as much again within so many seconds. A force that is too small counts for this share of that,
# so that the tip does not dive after a surface that has gone.
_SURPRISE, _SURPRISE_SECONDS, _RECEDING = 0.15, 0.05, 0.1
# What the observer feels may be this many seconds old.
_FEELING_SECONDS = 0.04
# A surface is there if this share of the force is felt.
FELT = 0.25
# A plane gives the force to this share.
_DOUBT = 0.01
# The surface's friction sets in over this speed, in m/s.
_SLIDING = 0.003
# The drag is in doubt by these shares of the force: while the tip slides on a surface of known
# friction, and otherwise.
_SLIDING_DRAG, _STUCK_DRAG = 0.1, 0.4
# A surface whose damping is not known is damped over this many seconds.
_RELAXATION = 0.005
# The aim for the joints follows the surface's offset at this rate, in 1/s. It chases a surface
# that sinks at no more than the second, in m/s, since that one may have gone.
_FOLLOWING, _CHASING = 20.0, 0.02
# A guessed plane's offset is read from the efforts, in which an error of inertia looks like force.
_FOLLOWING_A_GUESS = 8.0


class SurfacePress:
    """`direction` leads from a path to the surface. It begins with a guess, or with a `Surface`."""

    def __init__(
        self, senses: ArmSenses, direction: Floats, plane: ContactPlane, force: float
    ) -> None:
        self._senses, self._direction, self.plane = senses, direction, plane
        self._tilt, self._friction, self._offset = _GUESSED_TILT, 0.0, 0.0
        self._felt_above_aim, self._depth = 0.0, force / plane.stiffness
        self._mpc = ContactMpc(plane.height(senses.terms.point), LANDING_SPEED)
        self._recent = deque([0.0], maxlen=round(_FEELING_SECONDS / senses.period) + 1)
        senses.estimator.meet(plane, 0.0, _DOUBT * force / plane.stiffness + _CREEP)

    @classmethod
    def guessed(cls, senses: ArmSenses, direction: Floats, stiffness: float) -> "SurfacePress":
        """Take the surface that is touched now to be square to the direction."""
        force = float(-direction @ senses.felt)
        point = senses.felt_at - direction * force / stiffness
        plane = ContactPlane(-direction, point, stiffness, _RELAXATION * stiffness)
        senses.estimator.explain(senses.felt + force * direction)
        return cls(senses, direction, plane, force)

    @classmethod
    def known(
        cls, senses: ArmSenses, direction: Floats, surface: Surface, force: float
    ) -> "SurfacePress":
        """Begin above a surface that the identifier has found."""
        pressing = cls(senses, direction, plane_of(surface), force)
        pressing._tilt, pressing._friction = _FITTED_TILT, surface.friction or 0.0
        return pressing

    @property
    def height(self) -> float:
        """The height that is aimed at now."""
        return float(self._mpc.eased[0])

    @property
    def force(self) -> float:
        """The force that is aimed at now."""
        return max(-self.plane.stiffness * self.height, 0.0)

    @property
    def is_lost(self) -> bool:
        """Whether the surface is not felt, though the force is large enough to feel."""
        return not self._is_felt and self.force > self._senses.faintest(self.plane.normal)

    @property
    def has_sunk(self) -> bool:
        """Whether the tip has gone well below its aim since the surface was last felt."""
        placed = PLACED * self._senses.arm.limb.reach
        return not self._is_felt and self._above_aim < self._felt_above_aim - placed

    @property
    def _is_felt(self) -> bool:
        return bool(self.plane.normal @ self._senses.felt > FELT * self.force)

    @property
    def _above_aim(self) -> float:
        return self.plane.height(self._senses.terms.point) - self.height

    def refit(self, surface: Surface) -> None:
        """Go on with a better plane. Under a pressing tip, the force does not jump."""
        senses, old, self.plane = self._senses, self.plane, plane_of(surface)
        point, height, offset = senses.terms.point, senses.estimator.now().height, 0.0
        if height < 0:
            scale = old.stiffness / self.plane.stiffness
            offset = self.plane.height(point) - scale * height
            self._mpc.eased *= scale
            self._offset += offset - senses.estimator.offset
        else:
            self._mpc.eased[0] += self.plane.height(point) - height
            self._offset = 0.0
        self._felt_above_aim = offset
        self._tilt, self._friction = _FITTED_TILT, surface.friction or 0.0
        senses.estimator.meet(self.plane, offset, _CREEP - _DOUBT * min(height, 0.0))

    def step(self, motion: Floats, force: float, height: float = 0.0) -> tuple[Floats, HeightGoal]:
        """Press with this force, or with none keep this height. Put a path's `motion` there."""
        senses, plane, depth = self._senses, self.plane, force / self.plane.stiffness
        self._set_doubts(force, float(np.linalg.norm(motion[1])))
        self._felt_above_aim = self._above_aim if self._is_felt else self._felt_above_aim
        is_guessed = self._tilt == _GUESSED_TILT
        rate = _FOLLOWING_A_GUESS if is_guessed else _FOLLOWING
        rise = max(rate * (senses.estimator.offset - self._offset), -_CHASING)
        self._offset, self._depth = self._offset + rise * senses.seconds, depth or self._depth
        motion = projected(motion, plane, self._direction, self._offset - self._depth, rise)
        along, rubbing = motion[1] - rise * plane.normal, self._friction * self.force
        senses.rubbing = -rubbing * along / math.hypot(*along, _SLIDING)
        # It comes and goes along the normal, so that no friction loads the tip before it slides.
        motion[:2] += np.outer(self._mpc.eased + np.array([self._depth, 0]), plane.normal)
        lowest = -_HIGHEST * max(depth, -self.height)
        return motion, HeightGoal(self._mpc, -depth if force else height, lowest, rise, is_guessed)

    def _set_doubts(self, force: float, speed: float) -> None:
        """Tell the estimator how far to trust the plane and the friction over the next step."""
        senses, plane, estimator = self._senses, self.plane, self._senses.estimator
        self._recent.append(estimator.now().pressing)
        felt, least, most = float(plane.normal @ senses.felt), min(self._recent), max(self._recent)
        slack, is_near = _SURPRISE * max(force, most), self.height < PLACED * senses.arm.limb.reach
        if is_near and felt > most + slack and not self._recent[-1]:
            # The estimator cannot move a surface that it takes the tip to be clear of.
            offset = plane.height(senses.felt_at) + felt / plane.stiffness
            estimator.meet(plane, offset, slack / plane.stiffness)
            estimator.explain(senses.felt - felt * plane.normal)
        unfelt = 0.0 if senses.touched else senses.faintest(plane.normal)
        misfit = max(felt - most - slack, _RECEDING * (least - felt - unfelt - slack), 0.0)
        surprise = misfit / plane.stiffness / math.sqrt(_SURPRISE_SECONDS)
        stuck = _SLIDING / math.hypot(speed, _SLIDING) if self._friction else 1.0
        estimator.contact = plane._replace(
            wander=math.hypot(_CREEP, self._tilt * speed, surprise),
            drag=math.hypot(_SLIDING_DRAG, _STUCK_DRAG * stuck),
        )


def projected(
    motion: Floats, plane: ContactPlane, direction: Floats, height: float, rise: float = 0.0
) -> Floats:
    """Move a point, its velocity and its acceleration along a direction, to a height."""
    gaps = np.array([height + plane.normal @ plane.point, rise, 0.0]) - motion @ plane.normal
    return motion + np.outer(gaps / (plane.normal @ direction), direction)


def plane_of(surface: Surface) -> ContactPlane:
    """A probe is too slow to show the damping well, so the usual one counts as much."""
    usual = _RELAXATION * surface.stiffness
    damping = usual if surface.is_hard else (usual + surface.damping) / 2
    return ContactPlane(surface.normal, surface.point, surface.stiffness, damping)
