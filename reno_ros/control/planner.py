"""Plans presses of the soft pad with its surrogate: how deep, and where."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.control.sampling import SearchSettings, cheapest
from reno_ros.errors import RenoError
from reno_ros.operators.answers import Answers
from reno_ros.operators.surrogate import Surrogate
from reno_ros.physics.pad.units import Pad
from reno_ros.settings import from_keywords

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

# An object's height towards the pad at arrays of x and y. All are in m, and any offset will do.
Surface = Callable[[Floats, Floats], Floats]


class Model(Protocol):
    """A `Surrogate` in this process, or a `SurrogateClient` of the node."""

    def evaluate(self, inputs: ArrayLike) -> Answers:
        """Return an answer or a refusal for each sample."""


class Press(NamedTuple):
    """A planned press, in SI units. `depth` counts from first touch.

    `position` is the point of the object under the pad's centre, and `penetration` is (x, y).
    """

    position: tuple[float, float]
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
        (press,) = self._presses(np.array([heights], float), force)
        if isinstance(press, str):
            raise RenoError(f"no depth gives {force:g} N: {press}")
        return press

    def gentlest(
        self, surface: Surface, force: float, low: ArrayLike, high: ArrayLike, **search: int
    ) -> Press:
        """Choose the position, from (x, y) `low` to `high`, and depth of least peak pressure.

        The keywords are those of `SearchSettings`.
        """
        if np.shape(low) != (2,):
            raise RenoError(f"low and high must be (x, y) positions, not {low!r:.80}")
        (x, y), obstacles = self.pad.cells(), Counter[str]()

        def heights_at(position: Floats) -> Floats:
            return surface(x + position[0], y + position[1])

        def peak_pressures(positions: Floats) -> Floats:
            presses = self._presses(np.array([heights_at(p) for p in positions], float), force)
            obstacles.update(press for press in presses if isinstance(press, str))
            return np.array([np.inf if isinstance(p, str) else p.peak_pressure for p in presses])

        best = cheapest(peak_pressures, low, high, from_keywords(SearchSettings, dict(search)))
        if best is None:
            raise RenoError(f"no position gives {force:g} N: {obstacles.most_common(1)[0][0]}")
        position = float(best[0]), float(best[1])
        return self.depth_for(heights_at(best), force)._replace(position=position)

    def _presses(self, heights: Floats, force: float) -> list[Press | str]:
        """Return a press for each object, or why there is none, by secants in log depth."""
        if not 0 < force < np.inf:
            raise RenoError(f"the force must be positive, not {force}")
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
