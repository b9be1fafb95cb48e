"""Plans presses of the soft pad with its surrogate: how deep, and where."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.control.plans.objective import Model
from reno_ros.control.plans.planner import NoPlan, Planner
from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles
from reno_ros.operators.surrogate import Surrogate
from reno_ros.physics.pad.problem import WIDTH
from reno_ros.physics.pad.units import Pad

# The depths, in thicknesses, at which the shipped model's force is accurate.
SHALLOWEST, DEEPEST = 0.04, 0.36
# The share of the pad that the object may overlap. A smaller contact is only a few cells across,
# and only about 1% of the training presses had a larger one.
LEAST_OVERLAP, MOST_OVERLAP = 0.008, 0.5
# Well inside the model's own error.
FORCE_TOLERANCE = 1e-3
_SECANT_STEPS = 8
# Force grows as a power of depth: from a flat punch's 1 to past 3 for a blunt shape on a thin pad.
_FIRST_POWER, _POWERS = 2.0, (0.8, 5.0)
# The search for a position only samples: the peak jumps from one knob to another.
_SEARCH = {"candidates": 48, "rounds": 5, "descents": 0}
# A usual press's force over its overlap's volume, in shear moduli a thickness.
_FIRST_STIFFNESS = 8.0
# Peak pressure grows as a power of force, give or take the second: a ball's is from 1/3 to 1/2.
_PEAK_POWER, _PEAK_DOUBT = 0.45, 0.1
# The best positions, whose depth is then found exactly.
_FINALISTS = 4

# An object's height towards the pad at arrays of x and y. All are in m, and any offset will do.
Surface = Callable[[Floats, Floats], Floats]
Position = tuple[float, ...]


class Press(NamedTuple):
    """A planned press, in SI units. `depth` counts from first touch.

    `position` is the point of the object under the pad's centre, and `penetration` is (x, y).
    """

    position: Position
    depth: float
    force: float
    peak_pressure: float
    penetration: Floats


class PressPlanner:
    """Finds presses that reach a force. It never returns one that the model refused."""

    def __init__(self, pad: Pad, model: Model | None = None) -> None:
        self.pad, self.model = pad, model or Surrogate.load("pad")

    def depth_for(self, heights: ArrayLike, force: float) -> Press:
        """Choose only the depth, for an object's (x, y) heights over the pad's cells."""
        (press,) = self._presses(np.array([heights], float), _checked(force))
        if isinstance(press, str):
            raise RenoError(f"no depth gives {force:g} N: {press}")
        return press

    def gentlest(
        self, surface: Surface, force: float, low: ArrayLike, high: ArrayLike, **search: int
    ) -> Press:
        """Choose the position, from (x, y) `low` to `high`, and depth of least peak pressure.

        The keywords are those of `PlanSettings`.
        """
        if np.shape(low) != (2,):
            raise RenoError(f"low and high must be (x, y) positions, not {low!r:.80}")
        trials, obstacles = _Trials(self.pad, surface, _checked(force)), Counter[str]()
        planner = Planner(
            self.model, trials.peaks, low, high, controls=trials.inputs, **_SEARCH | search
        )
        with suppress(NoPlan):  # The presses below name the cause.
            planner.plan()
        positions = trials.ranked()
        for first in range(0, len(positions), _FINALISTS):
            finalists = positions[first : first + _FINALISTS]
            presses = self._presses(np.array([trials.heights(each) for each in finalists]), force)
            found = zip(presses, finalists, strict=True)
            if made := [p._replace(position=at) for p, at in found if not isinstance(p, str)]:
                return min(made, key=lambda press: press.peak_pressure)
            obstacles.update(map(str, presses))
        raise RenoError(f"no position gives {force:g} N: {obstacles.most_common(1)[0][0]}")

    def _presses(self, heights: Floats, force: float) -> list[Press | str]:
        """Return a press for each object, or why there is none, by secants in log depth."""
        if heights.ndim != 3 or not heights.size:
            raise RenoError(f"an object's heights must be (x, y), not {heights.shape[1:]}")
        with np.errstate(invalid="ignore"):  # The model refuses what is not finite.
            touching = [each - _tip(each) for each in heights]
        searches = {row: _DepthSearch(self.pad.thickness) for row in range(len(heights))}
        found: list[Press | str] = ["the model's force does not settle"] * len(heights)
        for _ in range(_SECANT_STEPS):
            batch = np.array([touching[row] + each.depth for row, each in searches.items()])
            answers = self.model.evaluate(self.pad.inputs(batch))
            contact = self.pad.contact(answers.fields)
            tried = zip(batch, answers.reasons, contact.force, contact.peak_pressure, strict=True)
            for row, (penetration, refusal, reached, peak) in zip([*searches], tried, strict=True):
                search = searches[row]
                if not refusal and abs(reached / force - 1) <= FORCE_TOLERANCE:
                    press = Press((0, 0), search.depth, float(reached), float(peak), penetration)
                    found[row] = _unfamiliar(penetration) or press
                elif obstacle := refusal or search.advance(reached / force):
                    found[row] = obstacle
                else:
                    continue
                del searches[row]
            if not searches:
                break
        return found


class _Trials:
    """Tries each position with one answer of the model, where an exact depth would take four.

    The depth is that of a bed of springs, as stiff as the nearest earlier trial was. The peak
    pressure is then scaled to the wanted force.
    """

    def __init__(self, pad: Pad, surface: Surface, force: float) -> None:
        self._pad, self._surface, self._force, self._cells = pad, surface, force, pad.cells()
        area = (WIDTH * pad.thickness) ** 2
        self._first = _FIRST_STIFFNESS * pad.shear_modulus / pad.thickness * area
        # By position: the depth, the mean overlap, and whether the model knows such a contact.
        self._pressed: dict[Position, tuple[float, float, bool]] = {}
        self._stiffnesses: dict[Position, float] = {}
        self._peaks: dict[Position, float] = {}

    def heights(self, position: Position) -> Floats:
        x, y = self._cells
        return np.asarray(self._surface(x + position[0], y + position[1]), float)

    def inputs(self, positions: Floats) -> Floats:
        known, stiffnesses = np.array([*self._stiffnesses]), [*self._stiffnesses.values()]
        thickness, penetrations = self._pad.thickness, []
        for position in map(tuple, positions.tolist()):
            stiffness = self._first
            if stiffnesses:
                stiffness = stiffnesses[np.square(known - position).sum(axis=1).argmin()]
            heights = self.heights(position)
            with np.errstate(invalid="ignore"):  # The model refuses what is not finite.
                heights = heights - _tip(heights)
                gaps = np.sort(-heights, axis=None)
                overlaps = (gaps * np.arange(1, len(gaps) + 1) - gaps.cumsum()) / len(gaps)
            needed = np.interp(self._force / stiffness, overlaps, gaps, right=np.inf)
            depth = float(np.clip(needed, SHALLOWEST * thickness, DEEPEST * thickness))
            penetrations.append(pressed := heights + depth)
            self._pressed[position] = depth, pressed.clip(0).mean(), not _unfamiliar(pressed)
            self._peaks.setdefault(position, np.inf)
        return self._pad.inputs(np.array(penetrations))

    def peaks(self, fields: Singles, positions: Floats) -> Floats:
        contact, peaks = self._pad.contact(fields), []
        tried = zip(
            map(tuple, positions.tolist()), contact.force, contact.peak_pressure, strict=True
        )
        for position, force, peak in tried:
            depth, overlap, is_familiar = self._pressed[position]
            limit = SHALLOWEST if force > self._force else DEEPEST
            if force > 0:
                self._stiffnesses[position], missed = force / overlap, np.log(self._force / force)
                if is_familiar and depth != limit * self._pad.thickness:
                    scaled = peak * np.exp(_PEAK_POWER * missed + _PEAK_DOUBT * abs(missed))
                    self._peaks[position] = scaled
            peaks.append(self._peaks[position])
        return np.array(peaks)

    def ranked(self) -> list[Position]:
        """List the positions from the gentlest, and last a few that seemed to give no press."""
        allowed = int(np.isfinite([*self._peaks.values()]).sum())
        return sorted(self._peaks, key=self._peaks.__getitem__)[: allowed + 2 * _FINALISTS]


def _checked(force: float) -> float:
    if not 0 < force < np.inf:
        raise RenoError(f"the force must be positive, not {force}")
    return force


def _unfamiliar(penetration: Floats) -> str:
    """Return why the model's answer is doubtful although it passed the range checks, if it is."""
    overlap = (penetration > 0).mean()
    if LEAST_OVERLAP <= overlap <= MOST_OVERLAP:
        return ""
    size = "wider" if overlap > MOST_OVERLAP else "narrower"
    return f"the contact is {size} than the model knows"


def _tip(heights: Floats) -> float:
    """Return the greatest height. It may lie between cells, which is worth 3% of a light force."""
    i, j = np.unravel_index(heights.argmax(), heights.shape)
    tip = heights[i, j]
    for line, index in (heights[:, j], i), (heights[i], j):
        before, middle, after = line.take([index - 1, index, index + 1], mode="clip")
        if (bend := 2 * middle - before - after) > 0:
            tip += (after - before) ** 2 / (8 * bend)
    return float(tip)


class _DepthSearch:
    """One object's depth, in m, on its way to the wanted force."""

    def __init__(self, thickness: float) -> None:
        self._limits = SHALLOWEST * thickness, DEEPEST * thickness
        self.depth = float(np.sqrt(np.prod(self._limits)))
        self._last: tuple[float, float] | None = None

    def advance(self, ratio: float) -> str:
        """Move, given the force here over the wanted one. Return why not, if it cannot."""
        if ratio <= 0:
            return "the model finds no contact"
        power = _FIRST_POWER
        if self._last:
            slope = np.log(ratio / self._last[1]) / np.log(self.depth / self._last[0])
            power = np.clip(slope, *_POWERS)
        self._last = self.depth, ratio
        self.depth = float(np.clip(self.depth * ratio ** (-1 / power), *self._limits))
        if self.depth != self._last[0]:
            return ""
        side, limit = ("less", SHALLOWEST) if ratio > 1 else ("more", DEEPEST)
        return f"it needs a depth of {side} than {limit} thicknesses, beyond the model's range"
