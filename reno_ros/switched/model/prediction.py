"""Runs a model over a log, as the identifier node would, and predicts each row's state."""

import numbers
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.logs.reading import read_log
from reno_ros.parallel import all_cores, chunks, each
from reno_ros.signals.recording import Recording
from reno_ros.signals.rotations import wrapped_like
from reno_ros.signals.steps import RowKind, Steps
from reno_ros.signals.timing import GAP_STEPS
from reno_ros.switched.model.band import adapted
from reno_ros.switched.model.body_modes import body_ends
from reno_ros.switched.model.parameters import ModelParameters
from reno_ros.switched.model.rollout import UNKNOWN_MODE, roll
from reno_ros.switched.model.tracker import ModeStatus, Tracker

if TYPE_CHECKING:
    from reno_ros.body.readings import TipReadings

MAX_HORIZON = 100_000
# A prediction has diverged if it is this many standard deviations worse than holding would be.
DIVERGED = 3.0


@dataclass(frozen=True)
class Prediction:
    """One entry a row of the log. With too little history, modes are −1 and states are NaN.

    `states` has the model's `predicted_names`, and `probability` is that of each contact state.
    The truth is within `states` ± `band` nine times in ten.
    With a URDF, `tips` has each row's contacts and forces.
    """

    times: Floats
    modes: Ints
    contacts: Ints
    valid: Bools
    states: Floats
    probability: Floats
    band: Floats
    tips: "TipReadings | None" = None


def recording_for(model: ModelParameters, log: Recording | PathLike, labels: str = "") -> Recording:
    """Read the model's channels from a file, or check that a recording has them."""
    channels = model.channels
    recording = (
        log if isinstance(log, Recording) else read_log(log, channels.state, channels.input, labels)
    )
    if model.body and set(channels.all) <= set(recording.channels.all):
        recording = recording.select(channels)
    # A file's names may differ in spelling only, but an array's names are all that shows its order.
    found, wanted = recording.channels, channels
    if found != wanted and (log is recording or len(found.all) != len(wanted.all)):
        raise RenoError(
            f"the log has the channels {', '.join(found.all)}, "
            f"but the model needs {', '.join(wanted.all)}"
        )
    model.sampling.timing.check_scale(recording)
    return replace(recording, channels=channels)


def predict(model: ModelParameters, log: Recording | PathLike, horizon: int) -> Prediction:
    """See `SwitchedModel.predict`."""
    if not isinstance(horizon, numbers.Integral) or not 1 <= horizon <= MAX_HORIZON:
        raise RenoError(f"horizon must be a whole number from 1 to {MAX_HORIZON}, not {horizon!r}")
    recording = recording_for(model, log)
    tracker = Tracker(model.channels, model)
    with all_cores(len(recording)):
        answers, kinds, steps = tracker.push(recording.times, recording.states, recording.applied)
        found = _states(model, kinds, steps, answers.modes, horizon, tracker.readings)
    states, band, is_sound = found
    measured = states[:, : recording.states.shape[1]]
    measured[:] = wrapped_like(measured, recording.states, model.channels.state)
    valid = (answers.statuses == ModeStatus.OK) & is_sound
    tips = tracker.readings and tracker.readings.by_row(kinds <= RowKind.REST, answers.modes >= 0)
    modes, contacts, _, chances = answers
    return Prediction(recording.times, modes, contacts, valid, states, chances, band, tips)


def _states(
    model: ModelParameters,
    kinds: Ints,
    steps: Steps,
    modes: Ints,
    horizon: int,
    readings: "TipReadings | None",
) -> tuple[Floats, Floats, Bools]:
    """Return each row's prediction, its band, and whether that has not diverged."""
    pairs = model.sampling.pairs(steps)[0]
    is_step = kinds <= RowKind.REST
    done, episodes = np.cumsum(is_step), np.cumsum(kinds == RowKind.START)
    rows = np.flatnonzero(is_step)
    rows = rows[rows >= horizon]
    rows = rows[episodes[rows - horizon] == episodes[rows]]
    if model.sampling.rates:
        rows = rows[~pairs.starts[done[rows - horizon]]]
    firsts = done[rows - horizon]
    states, inputs = pairs.points[:, : pairs.states], pairs.inputs
    last_modes = np.maximum(modes[rows - horizon], UNKNOWN_MODE)
    # Nothing is known of what happened in a gap, and a long straight stride would diverge.
    lengths = np.minimum(pairs.lengths, GAP_STEPS)
    spans, clock = np.c_[firsts, done[rows]], np.r_[0, np.cumsum(lengths)]
    predicted, is_sound = np.full((len(kinds), pairs.states), np.nan), np.ones(len(kinds), bool)
    band, misses = predicted.copy(), np.empty((len(rows), pairs.states))
    slack = DIVERGED * model.scale.spread[: pairs.states] + model.certificate.tolerance

    def fill(part: slice) -> None:
        origins, lasts = states[firsts[part]], spans[part, 1] - 1
        arguments = pairs.origins(firsts[part]), last_modes[part], inputs, lengths, spans[part]
        if model.body and readings:
            known = readings.take(np.maximum(firsts[part] - 1, 0))
            known.settled[:] &= ~pairs.starts[firsts[part]]
            ends = body_ends(model.body, known, *arguments)
        else:
            ends = roll(model.dynamics, model.active_guard, *arguments, 1, pairs.memory)[0]
            ends = ends[:, 0, : pairs.states]
        predicted[rows[part]] = ends
        truth = states[lasts] + pairs.changes[lasts] * pairs.lengths[lasts, None]
        misses[part] = ends - truth
        is_sound[rows[part]] = (np.abs(misses[part]) <= slack + np.abs(truth - origins)).all(axis=1)

    each(fill, chunks(len(rows)))
    ahead, which = np.unique(np.diff(clock[spans]).round().clip(1).ravel(), return_inverse=True)
    slowest = max(horizon, model.quality.horizon)
    band[rows] = adapted(model.band_at(ahead)[which], misses, spans, slowest)
    is_answered = is_step | (kinds == RowKind.START)
    last_answered = np.maximum.accumulate(np.where(is_answered, np.arange(len(kinds)), 0))
    for table in (predicted, band):
        table[~is_answered] = table[last_answered[~is_answered]]
    return predicted, band, is_sound[last_answered]
