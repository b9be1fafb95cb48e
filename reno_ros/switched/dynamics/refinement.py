"""Tries memory and more modes, fitted to rollouts, and keeps what held-out rollouts favour."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.signals.memory import MOST_MEANS, Memory
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.dynamics.descent import Modes, RolloutDescent, Start
from reno_ros.switched.dynamics.holdout import TEST, TRAINING, VALIDATION, Holdout
from reno_ros.switched.dynamics.selection import REAL_GAIN
from reno_ros.switched.model.parameters import ModelParameters
from reno_ros.switched.regression import apply_affine

# The means' time constants as shares of the horizon, the most useful first.
_TIME_CONSTANTS = 0.15, 0.5, 0.05, 1.5
# A value that is this many times its channel's range from a mean is a glitch.
_LEAP = 10.0
# More modes than this gained nothing on any robot, and each needs this many pairs a column.
_MOST_MODES, _PAIRS_A_COLUMN = 8, 7
# A mode goes if the guard gives it less than this share of the steps.
_LEAST_SHARE = 0.002
# What a trial must gain. A controller pays for each addition, so with real gains it is `REAL_GAIN`.
_LEAST_GAIN = 1.03
# Less than this share of the error of holding is not worth improving on.
_NEGLIGIBLE = 0.01
# Less data than this many horizons cannot tell a gain from chance.
_LEAST_HORIZONS = 20
# A trial's work, in `RolloutDescent.cost` for each pair up to so many, and its range of iterations.
_WORK, _MOST_PAIRS, _ITERATIONS = 60.0, 8000, (40, 400)
# The noise that rollouts are fitted under, with no more modes, with more, and with real gains.
_NOISES = 0.8, 0.3, 0.1
# The chosen trial goes on for this many times as long, from this share of the guard's hardening.
_FINISH = 1.3, 0.3
# The response to an input may differ by this share from that of the real gains.
_SAME_RESPONSE = 0.2


class Refined(NamedTuple):
    """Modes, and the pairs with their memory."""

    modes: Modes
    pairs: Pairs


class _Trial(NamedTuple):
    modes: Modes
    descent: RolloutDescent
    validation: Holdout
    iterations: int
    noise: float
    score: float


class Refiner:
    """Improves on a `plain` model. `parts` deals the `pairs`, and a contact of −1 is not known."""

    def __init__(
        self, plain: ModelParameters, pairs: Pairs, parts: Ints, contacts: Ints, horizon: int
    ) -> None:
        self._plain, self._pairs, self._parts = plain, pairs, parts
        self._contacts, self._horizon = contacts, horizon
        self._modes = Modes(plain.dynamics, plain.guard.mean(axis=0), plain.classes)
        self._measured, self._is_causal = len(plain.channels.state), plain.quality.inputs_excited
        self._validation, self._negligible = self._holdout(pairs, VALIDATION), 0.0

    def refine(self, may_split: bool) -> Refined | None:
        """Return better modes, if any are found. Real gains stay as they are."""
        plain, pairs, validation = self._plain, self._pairs, self._validation
        if not len(validation.origins) or len(pairs) < _LEAST_HORIZONS * self._horizon:
            return None
        holding = validation.states(0) - validation.states(validation.horizon)
        self._negligible = _NEGLIGIBLE * self._size(holding)
        score, start = self._size(validation.misses(plain.dynamics, plain.guard)), self._start()
        if score <= 2 * self._negligible or not start.rollout_errors[: self._measured].any():
            return None
        memory = self._memory()
        points = memory(pairs.points, pairs.starts, memory.empty())
        remembering, fewest = replace(pairs, points=points, memory=memory), len(plain.core)

        def most(own: Pairs) -> int:
            afforded = len(own) // (_PAIRS_A_COLUMN * (own.points.shape[1] + 1))
            return max(min(afforded, _MOST_MODES) * may_split, fewest)

        trials = [self._trial(remembering, n, start) for n in sorted({fewest, most(remembering)})]
        trials.append(self._trial(pairs, most(pairs), start))
        bar = score / (1 if self._is_causal else _LEAST_GAIN)
        better = sorted((each for each in trials if each.score < bar), key=lambda t: t.score)
        return next(filter(None, map(self._finished, better)), None)

    def _start(self) -> Start:
        plain, pairs = self._plain, self._pairs
        misses = self._holdout(pairs, TRAINING).misses(plain.dynamics, plain.guard)
        most = 3 * plain.scale.spread[: pairs.states]
        rollouts = np.sqrt((misses.clip(-most, most) ** 2).sum(axis=0) / max(len(misses), 1))
        some = pairs[:: len(pairs) // _MOST_PAIRS + 1]
        changes = apply_affine(plain.dynamics, some.points)
        steps = some.changes - changes[np.arange(len(some)), self._modes.chosen(some.points)]
        return Start(steps.std(axis=0), rollouts, plain.sampling.rates, plain.dt, self._is_causal)

    def _memory(self) -> Memory:
        """Return means of each measured state and input that varies, over a ladder of times."""
        pairs = self._pairs
        channels = np.r_[: self._measured, pairs.states : pairs.channels]
        channels = channels[self._plain.scale.spread[channels] > 0]
        shares = _TIME_CONSTANTS[: MOST_MEANS // len(channels)]
        # Under half a step, a mean is the last value, and one of those is enough.
        steps = np.unique(np.maximum(np.array(shares) * self._horizon, 0.5))
        sources, leaps = np.tile(channels, len(steps)), _LEAP * np.ptp(pairs.points, axis=0)
        fields = sources, np.repeat(steps, len(channels)), leaps[sources]
        return Memory(*(tuple(each.tolist()) for each in fields))

    def _trial(self, pairs: Pairs, count: int, start: Start) -> _Trial:
        """Fit to the training part, and score on the validation part, less what is added."""
        descent = RolloutDescent(pairs, self._contacts, self._horizon, start)
        modes, added, widened = self._modes, count - len(self._modes.owners), pairs.memory.widened
        modes = Modes(widened(modes.dynamics), widened(modes.scores), modes.owners)
        # Held-out blocks lie between the fitted ones, so they cannot show what a drift would cost.
        bears_drift = bool(pairs.memory) and not (added or self._is_causal)
        modes = descent.split(descent.without_levels(modes) if bears_drift else modes, count)
        work = _WORK * min(len(pairs), _MOST_PAIRS) / descent.cost(count)
        iterations = int(max(min(work, _ITERATIONS[1]) / (1 if added else 2.5), _ITERATIONS[0]))
        noise, validation = (
            _NOISES[-1 if self._is_causal else added > 0],
            self._holdout(pairs, VALIDATION),
        )
        modes = descent.descend(modes, self._parts == TRAINING, iterations, noise)
        score = self._size(validation.misses(modes.dynamics, modes.guard))
        score *= np.sqrt(1 + added * modes.scores.shape[1] / len(pairs))
        if not bears_drift:
            score *= REAL_GAIN ** (1 + bool(pairs.memory)) if self._is_causal else _LEAST_GAIN
        return _Trial(modes, descent, validation, iterations, noise, score)

    def _finished(self, trial: _Trial) -> Refined | None:
        """Go on with the validation part too, and drop the modes that are not used."""
        pairs, (longer, begin) = trial.validation.pairs, _FINISH
        if self._is_causal and not self._keeps_gains(trial.modes, trial.validation):
            return None
        modes = trial.descent.descend(
            trial.modes, self._parts != TEST, round(longer * trial.iterations), trial.noise, begin
        )
        shares = np.bincount(modes.chosen(pairs.points), minlength=len(modes.owners)) / len(pairs)
        keep = shares >= _LEAST_SHARE
        for owner in np.unique(modes.owners):
            keep[np.where(modes.owners == owner, shares, -1).argmax()] = True
        modes = modes.where(keep)
        error = self._size(trial.validation.misses(modes.dynamics, modes.guard))
        is_leaking = self._is_causal and not self._keeps_gains(modes, trial.validation)
        return (
            Refined(modes, pairs) if error <= REAL_GAIN * trial.score and not is_leaking else None
        )

    def _keeps_gains(self, modes: Modes, validation: Holdout) -> bool:
        """Whether a step in each input moves the state as it does in the plain model.

        Under feedback, later inputs tell what the robot did. A fit that reads them so changes this.
        """
        contacts = self._contacts[validation.origins]
        own = contacts == np.bincount(contacts).argmax()
        plain, refined = (
            np.median(holdout.responses(dynamics, guard)[own], axis=0)[..., : self._measured]
            for holdout, dynamics, guard in (
                (self._validation, self._plain.dynamics, self._plain.guard),
                (validation, modes.dynamics, modes.guard),
            )
        )
        gaps, sizes = ((each**2).sum(axis=2).cumsum(axis=1) for each in (refined - plain, plain))
        return bool((gaps <= _SAME_RESPONSE**2 * sizes)[:, [validation.horizon // 4, -1]].all())

    def _holdout(self, pairs: Pairs, part: int) -> Holdout:
        return Holdout(pairs, self._parts == part, self._horizon, self._plain.scale.spread)

    def _size(self, misses: Floats) -> float:
        """Return the measured channels' error, with what is negligible added.

        It lies between the mean and the root mean square, which a few rollouts would decide.
        """
        sizes = np.sqrt(((misses * self._validation.scale)[:, : self._measured] ** 2).mean(axis=1))
        return float(np.hypot((np.mean(sizes**2) * sizes.mean() ** 2) ** 0.25, self._negligible))
