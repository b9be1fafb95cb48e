"""What an arm does with a path: it finds the surface, lands, slides along and lifts off.

Each part is a generator that yields one aim a sample, and raises a `RenoError` to stop.
"""

from collections.abc import Callable, Generator, Iterator
from enum import Enum

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.surface import Surface
from reno_ros.control.arm.drives import ArmAim
from reno_ros.control.arm.path import TipPath
from reno_ros.control.arm.pressing import FELT, PLACED, SurfacePress
from reno_ros.control.arm.senses import ArmSenses
from reno_ros.control.arm.settings import ForceSettings
from reno_ros.control.arm.tool_aim import ToolAim
from reno_ros.errors import RenoError

# The metres above a surface from which a landing begins.
HOVER = 0.03
# A plane is trusted this share of the reach from where it was touched.
_NEARBY = 0.4
# A path must meet its surface within this many radians of square.
_STEEPEST = 1.0
# A new fit of the surface in use is within this many radians of it.
_REFIT_TILT = 0.1
# The first press goes on at this share of the approach's speed, to this share of the force.
_CREEPING, _FIRST_PRESS = 0.3, 0.7
# The approach gets up to speed in these seconds. A surface gives by at least these metres.
_STARTING, _LEAST_GIVE = 0.1, 1e-4
# The probe's circles: their radius in m, the seconds of each, and the most of them.
_RADIUS, _CIRCLE_SECONDS, _MOST_CIRCLES = 0.02, 4.0, 4
# Meanwhile the force falls by this share and rises again, so many times a circle.
_PROBE_DIP, _DIPS = 0.5, 3
# A plane is known once it has been fitted to this share of a circle.
_PROBED = 0.5
# A landing is over once it has been within this share of the force for so many seconds. It may
# take the last number of them.
_LANDED, _SETTLING, _LONGEST_LANDING = 0.03, 0.25, 10.0
# Touches may be lost or imagined for this many seconds.
_GLITCH = 0.06


class ArmStage(Enum):
    """What the arm is doing."""

    HOLDING = "holding"
    CALIBRATING = "calibrating"
    MOVING = "moving"
    APPROACHING = "approaching"
    PROBING = "probing"
    LANDING = "landing"
    SLIDING = "sliding"
    LIFTING = "lifting"
    BACKING_OFF = "backing off"


class Lasting:
    """Tells when a condition has held for longer than `least` seconds."""

    def __init__(self, least: float = _GLITCH) -> None:
        self._seconds, self._least = 0.0, least

    def __call__(self, holds: object, seconds: float) -> bool:
        """Take the condition over the last `seconds`."""
        self._seconds = self._seconds + seconds if holds else 0.0
        return self._seconds > self._least


class SurfaceTask:
    """`surface` is the one that this controller last left where it was thought to be, if any."""

    def __init__(self, senses: ArmSenses, settings: ForceSettings) -> None:
        self._senses, self._settings = senses, settings
        self.direction = np.array(settings.direction) / np.linalg.norm(settings.direction)
        self.stage, self.force = ArmStage.HOLDING, settings.force
        self.surface: Surface | None = None
        self.pressing: SurfacePress | None = None

    def forget(self) -> None:
        """Stop, and meet the next surface slowly."""
        self.surface = None
        self._let_go()

    def refit(self) -> None:
        """Take the surface from the arm's new model."""
        if self.surface:
            senses = self._senses
            found = self.surface_in(senses.arm.body.surfaces)
            if found and self.pressing:
                self.pressing.refit(found)
            self.surface = found or self.surface

    def surface_in(self, surfaces: tuple[Surface, ...]) -> Surface | None:
        """Return the one of these that is the surface in use, or under the tip while probing."""
        if self.pressing:
            now, normal = self._senses.estimator.now(), self.pressing.plane.normal
            point = self._senses.terms.point - now.height * normal
        else:
            point = self.surface.point if self.surface else self._senses.terms.point
        fitting = [s for s in surfaces if s.active and self._faces(s, point)]
        fitting = [s for s in fitting if abs(s.depths(point)) < self._placed]
        if self.surface:
            fitting = [s for s in fitting if s.normal @ self.surface.normal > np.cos(_REFIT_TILT)]
        # A few stray touches can fit another plane through the same place.
        return max(fitting, key=lambda each: each.seconds, default=None)

    def run(self, path: TipPath, positions: Floats) -> Iterator[ArmAim]:
        """Follow a path, from rest at these joint positions."""
        self._tool, start = ToolAim(self._senses.arm, positions), path.start
        beyond = self._reach_to(self.surface, start) if self.surface else np.inf
        if beyond > self._settings.search_distance:
            self.forget()
            yield from self._move(start)
            yield from self._find(start)
        else:
            assert self.surface is not None
            above = start + beyond * self.direction + HOVER * self.surface.normal
            # The user knows the way to the first point to be clear, and no short cut.
            yield from self._move(*([start] * (beyond > HOVER)), above)
        assert self.surface is not None
        self.pressing = SurfacePress.known(self._senses, self.direction, self.surface, self.force)
        yield from self._land(start)
        self.stage, step = ArmStage.SLIDING, self._senses.period
        yield from self._slide(path.seconds, lambda time: (path.at(time, step), self.force))
        has_moved = not self._explains(self.surface)
        yield from self._lift(path.at(path.seconds, step)[0])
        if has_moved:
            self.forget()
        self._let_go()

    def _let_go(self) -> None:
        self.pressing, self._senses.rubbing = None, np.zeros(3)
        self._senses.estimator.meet(None)

    @property
    def _placed(self) -> float:
        return PLACED * self._senses.arm.limb.reach

    def _faces(self, surface: Surface, point: Floats) -> bool:
        is_near = np.linalg.norm(point - surface.point) < _NEARBY * self._senses.arm.limb.reach
        return bool(is_near and -surface.normal @ self.direction > np.cos(_STEEPEST))

    def _reach_to(self, surface: Surface, point: Floats) -> float:
        """Return how far along the direction a point is from a surface that is trusted there."""
        distance = float(surface.depths(point) / (surface.normal @ self.direction))
        is_trusted = distance > -HOVER and self._faces(surface, point + distance * self.direction)
        return distance if is_trusted else np.inf

    def _clock(self, seconds: float) -> Iterator[float]:
        time = 0.0
        while time < seconds:
            yield (time := time + self._senses.seconds)

    def _free(self, motion: Floats) -> ArmAim:
        return ArmAim(self._tool.follow(self._senses.arm, motion, self._senses.seconds))

    def _near(self, motion: Floats, force: float) -> ArmAim:
        assert self.pressing is not None
        motion, press = self.pressing.step(motion, force, HOVER)
        return self._free(motion)._replace(press=press)

    def _move(self, *points: Floats) -> Iterator[ArmAim]:
        self.stage = ArmStage.MOVING
        path = TipPath([self._tool.point, *points], self._settings.path_speed)
        for time in self._clock(path.seconds):
            yield self._free(path.at(time, self._senses.period))

    def _find(self, start: Floats) -> Iterator[ArmAim]:
        """Feel for the surface, probe it unless the identifier knows it, and lift off again."""
        stiffness = yield from self._approach(start)
        self.stage = ArmStage.PROBING
        self.pressing = SurfacePress.guessed(self._senses, self.direction, stiffness)
        sideways = np.linalg.svd(self.direction[None])[2][1:]
        for _ in range(_MOST_CIRCLES):
            if self._takes_surface():
                break
            yield from self._slide(_CIRCLE_SECONDS, lambda time: self._probe(start, sideways, time))
            # The identifier's next fit is usually near, and quicker to wait for than a circle.
            for aim in self._slide(_CIRCLE_SECONDS / 2, lambda _: (_resting(start), self.force)):
                yield aim
                if self._takes_surface():
                    break
        if not self._takes_surface():
            raise RenoError("probing has shown the identifier no plane")
        yield from self._lift(start)

    def _takes_surface(self) -> bool:
        """Return whether the identifier knows the surface under the tip, and take it if so."""
        assert self.pressing is not None
        found = self.surface or self.surface_in(self._senses.arm.body.surfaces)
        if found and not self.surface and self._explains(found):
            is_probed = found.seconds > _PROBED * _CIRCLE_SECONDS
            if is_probed and found.friction is not None:
                self.surface = found
                self.pressing.refit(found)
        return bool(self.surface)

    def _explains(self, surface: Surface) -> bool:
        """Return whether a surface gives the present force at the tip's present place."""
        spring = surface.stiffness * surface.depths(self._senses.terms.point)
        return bool(abs(spring - self._senses.estimator.now().pressing) < surface.tolerance)

    def _approach(self, start: Floats) -> Generator[ArmAim, None, float]:
        """Go on until the tip presses, and return a rough stiffness."""
        senses, settings, direction = self._senses, self._settings, self.direction
        self.stage, travel, speed = ArmStage.APPROACHING, 0.0, 0.0
        first: tuple[float, Floats] | None = None
        while True:
            force = float(-direction @ senses.felt)
            first = (first or (force, senses.felt_at)) if senses.touched else None
            if first and force > max(_FIRST_PRESS * self.force, min(2 * first[0], self.force)):
                give = max(float(direction @ (senses.felt_at - first[1])), _LEAST_GIVE)
                # An impact may have brought nearly all of the force at once.
                return max(force - first[0], force / 4) / give
            if travel > settings.search_distance:
                raise RenoError(f"there is no surface within {travel:.2g} m of the path")
            wanted = settings.approach_speed * (_CREEPING if first else 1.0)
            speed = min(wanted, speed + settings.approach_speed * senses.seconds / _STARTING)
            travel += speed * senses.seconds
            yield self._free(_resting(start) + np.outer([travel, speed, 0], direction))

    def _probe(self, start: Floats, sideways: Floats, time: float) -> tuple[Floats, float]:
        """One circle through the start, from rest to rest."""
        rate, phase = 2 * np.pi / _CIRCLE_SECONDS, 2 * np.pi * min(time / _CIRCLE_SECONDS, 1)
        angle, spin = phase - np.sin(phase), rate * (1 - np.cos(phase))
        out = np.array([np.cos(angle), np.sin(angle)]) @ sideways
        along = np.array([-np.sin(angle), np.cos(angle)]) @ sideways
        acceleration = rate**2 * np.sin(phase) * along - spin**2 * out
        motion = _RADIUS * np.array([out - sideways[0], spin * along, acceleration])
        dip = _PROBE_DIP * (1 - np.cos(_DIPS * phase)) / 2
        return motion + _resting(start), self.force * (1 - dip)

    def _land(self, point: Floats) -> Iterator[ArmAim]:
        senses, pressing, self.stage = self._senses, self.pressing, ArmStage.LANDING
        assert pressing is not None
        early, settled = Lasting(), Lasting(_SETTLING)
        for _ in self._clock(_LONGEST_LANDING):
            is_down = pressing.force > (1 - _LANDED) * self.force and not pressing.is_lost
            if settled(is_down, senses.seconds):
                return
            height, felt = (
                pressing.plane.height(senses.felt_at),
                pressing.plane.normal @ senses.felt,
            )
            is_early = height > self._placed and felt > FELT * self.force
            is_firm = is_early and felt > 2 * FELT * self.force
            if early(is_early, senses.seconds) or is_firm:
                raise RenoError(f"the surface is {1e3 * height:.0f} mm nearer than it was")
            if pressing.has_sunk:
                break
            yield self._near(_resting(point), self.force)
        raise RenoError("the surface has gone")

    def _slide(
        self, seconds: float, wanted: Callable[[float], tuple[Floats, float]]
    ) -> Iterator[ArmAim]:
        assert self.pressing is not None
        lost = Lasting()
        for time in self._clock(seconds):
            if lost(self.pressing.is_lost, self._senses.seconds) or self.pressing.has_sunk:
                raise RenoError("the surface has gone")
            yield self._near(*wanted(time))

    def _lift(self, point: Floats) -> Iterator[ArmAim]:
        self.stage = ArmStage.LIFTING
        assert self.pressing is not None
        while self.pressing.height < (1 - _LANDED / 10) * HOVER:
            yield self._near(_resting(point), 0.0)


def _resting(point: Floats) -> Floats:
    return np.vstack([point, np.zeros((2, 3))])
