"""Tries memory and more modes, fitted to rollouts, and keeps what held-out rollouts favour."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.signals.memory import MOST_MEANS, Memory
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.dynamics.descent import Modes, RolloutDescent, Start
from reno_ros.switched.dynamics.holdout import TEST, TRAINING, VALIDATION, Holdout
from reno_ros.switched.dynamics.matrices import UNSHRUNK, ModeFits
from reno_ros.switched.dynamics.response import (
    DOUBTFUL_RESPONSE,
    SAME_RESPONSE,
    has_feedback,
    response_gap,
    step_response,
)
from reno_ros.switched.dynamics.selection import REAL_GAIN
from reno_ros.switched.model.parameters import ModelParameters
from reno_ros.switched.regression import Regression, apply_affine

# The means' time constants as shares of the horizon, the most useful first.
_TIME_CONSTANTS = 0.15, 0.5, 0.05, 1.5
# A value that is this many times its channel's range from a mean is a glitch.
_LEAP = 10.0
# Twice as many modes gained nothing on average, and each needs this many pairs a column.
_MOST_MODES, _PAIRS_A_COLUMN = 8, 7
# A mode goes if the guard gives it less than this share of the steps.
_LEAST_SHARE = 0.002
# What a trial must gain. A controller pays for each addition, so with real gains it is `REAL_GAIN`.
_LEAST_GAIN = 1.03
# A trial is scored as if this share of rollouts began with an empty memory.
_COLD_SHARE = 0.005
# A fit with this many times the error has no say on the gains.
_MUCH_WORSE = 5.0
# Less than this share of the error of holding is not worth improving on.
_NEGLIGIBLE = 0.01
# Less data than this many horizons cannot tell a gain from chance.
_LEAST_HORIZONS = 20
# A trial's work, in `RolloutDescent.cost` for each pair up to so many, and its range of iterations.
_WORK, _MOST_PAIRS, _ITERATIONS = 60.0, 8000, (40, 400)
# A trial with no more modes settles in this share of them.
_UNSPLIT_SHARE = 0.4
# The noise that rollouts are fitted under, with no more modes, with more, and with real gains.
_NOISES = 0.8, 0.3, 0.1
# The chosen trial goes on for this many times as long, from this share of the guard's hardening.
_FINISH = 1.3, 0.3


class Refined(NamedTuple):
    """Modes, and the pairs with their memory."""

    modes: Modes
    pairs: Pairs


class _Trial(NamedTuple):
    """`modes` are fitted to the training part, and `finish` fits them to all but the test part."""

    modes: Modes
    validation: Holdout
    score: float
    finish: Callable[[], Modes]


class Refiner:
    """Improves on a `plain` model. `parts` deals the `pairs`, and a contact of −1 is not known.

    `doubts_gains` says afterwards whether memory has refuted the plain model's response.
    """

    doubts_gains = False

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

        trials = [self._of_single_steps(remembering)]
        counts = sorted({fewest, most(remembering)})
        trials += [self._of_rollouts(remembering, count, start) for count in counts]
        trials.append(self._of_rollouts(pairs, most(pairs), start))
        references = self._references(trials[0], score) if self._is_causal else []
        bar = score / (1 if self._is_causal else _LEAST_GAIN)
        better = sorted((each for each in trials if each.score < bar), key=lambda t: t.score)
        self.doubts_gains = len(references) == 1
        return next(filter(None, (self._finished(each, references) for each in better)), None)

    def _references(self, single: _Trial, score: float) -> list[Floats]:
        """Return the responses of the fits to single steps: with memory, and the plain one.

        Under feedback the plain one goes, if the other is far from it, and predicts not much worse.
        """
        richer, plain = (
            step_response(*each, self._contacts, self._measured)
            for each in ((single.validation, single.finish()), (self._validation, self._modes))
        )
        is_refuted = response_gap(richer, plain) > DOUBTFUL_RESPONSE
        is_refuted &= single.score < _MUCH_WORSE * score and has_feedback(single.validation.pairs)
        return [richer] if is_refuted else [richer, plain]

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

    def _of_single_steps(self, pairs: Pairs) -> _Trial:
        """Least squares with the memory, which is all that a linear robot needs."""
        modes, regression = self._widened(pairs), Regression(pairs)
        labels = modes.chosen(pairs.points)
        sure = (modes.owners[labels] == self._contacts) & (self._parts != TEST)
        fits = ModeFits(regression, labels, len(modes.owners), 1, sure).robust()
        trained, whole = (
            modes._replace(dynamics=fits.dynamics(fits.moments(own), UNSHRUNK))
            for own in (self._parts == TRAINING, None)
        )
        return self._scored(trained, pairs, lambda: whole)

    def _of_rollouts(self, pairs: Pairs, count: int, start: Start) -> _Trial:
        descent = RolloutDescent(pairs, self._contacts, self._horizon, start)
        modes, is_split = self._widened(pairs), count > len(self._modes.owners)
        # Held-out blocks lie between the fitted ones, so they cannot show what a drift would cost.
        bears_drift = bool(pairs.memory) and not (is_split or self._is_causal)
        modes = descent.split(descent.without_levels(modes) if bears_drift else modes, count)
        work = min(_WORK * min(len(pairs), _MOST_PAIRS) / descent.cost(count), _ITERATIONS[1])
        iterations = int(max(work * (1 if is_split else _UNSPLIT_SHARE), _ITERATIONS[0]))
        noise, (longer, begin) = _NOISES[-1 if self._is_causal else is_split], _FINISH
        modes = descent.descend(modes, self._parts == TRAINING, iterations, noise)
        finish = partial(
            descent.descend, modes, self._parts != TEST, round(longer * iterations), noise, begin
        )
        trial = self._scored(modes, pairs, finish)
        return trial._replace(score=trial.score / _LEAST_GAIN) if bears_drift else trial

    def _scored(self, modes: Modes, pairs: Pairs, finish: Callable[[], Modes]) -> _Trial:
        """Score on the validation part, with a penalty for what has been added."""
        validation = self._holdout(pairs, VALIDATION)
        added = len(modes.owners) - len(self._plain.core)
        score = self._size(validation.misses(modes.dynamics, modes.guard))
        if pairs.memory:
            # At the start of a run, the means are their channels' values.
            columns = np.r_[: pairs.channels, pairs.memory.columns]
            cold = self._holdout(replace(pairs, points=pairs.points[:, columns]), VALIDATION)
            unwarmed = self._size(cold.misses(modes.dynamics, modes.guard))
            score = np.sqrt((1 - _COLD_SHARE) * score**2 + _COLD_SHARE * unwarmed**2)
        score *= np.sqrt(1 + added * modes.scores.shape[1] / len(pairs))
        score *= REAL_GAIN ** (1 + bool(pairs.memory)) if self._is_causal else _LEAST_GAIN
        return _Trial(modes, validation, score, finish)

    def _finished(self, trial: _Trial, references: list[Floats]) -> Refined | None:
        """Go on with the validation part too, and drop the modes that are not used."""
        validation, pairs = trial.validation, trial.validation.pairs

        def leaks(modes: Modes) -> bool:
            if not references:
                return False
            own = step_response(validation, modes, self._contacts, self._measured)
            return not any(response_gap(own, each) <= SAME_RESPONSE for each in references)

        if leaks(trial.modes):
            return None
        modes = trial.finish()
        shares = np.bincount(modes.chosen(pairs.points), minlength=len(modes.owners)) / len(pairs)
        keep = shares >= _LEAST_SHARE
        for owner in np.unique(modes.owners):
            keep[np.where(modes.owners == owner, shares, -1).argmax()] = True
        modes = modes.where(keep)
        error = self._size(validation.misses(modes.dynamics, modes.guard))
        is_sound = error <= REAL_GAIN * trial.score and not leaks(modes)
        return Refined(modes, pairs) if is_sound else None

    def _widened(self, pairs: Pairs) -> Modes:
        (dynamics, scores, owners), widened = self._modes, pairs.memory.widened
        return Modes(widened(dynamics), widened(scores), owners)

    def _holdout(self, pairs: Pairs, part: int) -> Holdout:
        return Holdout(pairs, self._parts == part, self._horizon, self._plain.scale.spread)

    def _size(self, misses: Floats) -> float:
        """Return the measured channels' error, with what is negligible added.

        It lies between the mean and the root mean square, which a few rollouts would decide.
        """
        sizes = np.sqrt(((misses * self._validation.scale)[:, : self._measured] ** 2).mean(axis=1))
        return float(np.hypot((np.mean(sizes**2) * sizes.mean() ** 2) ** 0.25, self._negligible))
