"""What is measured on one dataset."""

import numpy as np

from reno_ros import OnlineIdentifier, Recording
from reno_ros.signals.steps import RowKind, Stepper
from reno_ros.switched.regression import inverse
from reno_ros.switched.scoring import balanced_accuracy

HORIZON = 20


def truth_of(dataset):
    return np.concatenate([labels for _, labels in dataset.test]).astype(int)


def contacts_of(model, dataset):
    return np.concatenate([model.predict(recording).contacts for recording, _ in dataset.test])


def rollout_error(model, dataset):
    """The root mean square over the whole state, each channel in its standard deviations."""
    errors, states = [], len(model.predicted_names)
    for recording, _ in dataset.test:
        rates = (
            np.diff(recording.states[:, model.sampling.rates], axis=0, prepend=np.nan) / model.dt
        )
        errors.append(
            model.predict(recording, HORIZON).states - np.hstack([recording.states, rates])
        )
    return np.sqrt(np.nanmean((np.concatenate(errors) * model.scale.inverse_spread[:states]) ** 2))


def as_one_stream(dataset):
    """Join the part to fit and the part to score. Where time would go back, a second passes."""
    parts, end = [], -np.inf
    for recording in dataset.train + [recording for recording, _ in dataset.test]:
        times = recording.times + (end + 1 - recording.times[0] if recording.times[0] < end else 0)
        parts.append((times, recording.states, recording.inputs))
        end = times[-1]
    return Recording(dataset.train[0].channels, *map(np.concatenate, zip(*parts, strict=True)))


def online_contacts(dataset):
    """Stream everything from no model, with refits inline, and return the scored part's answers."""
    stream = as_one_stream(dataset)
    identifier = OnlineIdentifier(stream.channels.state, stream.channels.input, background=False)
    rows = zip(stream.times, stream.states, stream.applied, strict=True)
    return np.array([identifier.update(*row).contact for row in rows])[-len(truth_of(dataset)) :]


class PeerData:
    """Our cleaned pairs, standardised, and each test row's pair."""

    def __init__(self, identification, dataset):
        model, pairs = identification.model, identification.draft.pairs
        mean, scale = pairs.changes.mean(axis=0), inverse(pairs.changes.std(axis=0))
        self.train = model.scale(pairs.points), (pairs.changes - mean) * scale
        parts, rows, is_step, count = [], [], [], 0
        for recording, _ in dataset.test:
            kinds, steps = Stepper(recording.channels).push(
                recording.times, recording.states, recording.applied
            )
            parts.append(model.sampling.pairs(steps)[0])
            is_step.append(kinds <= RowKind.REST)
            rows.append(count + np.maximum(np.cumsum(is_step[-1]) - 1, 0))
            count += len(steps)
        points, changes = (
            np.concatenate([getattr(p, name) for p in parts]) for name in ("points", "changes")
        )
        self.test = model.scale(points), (changes - mean) * scale
        self._rows, self._truth = np.concatenate(rows), truth_of(dataset)
        self.test_truth = self._truth[np.concatenate(is_step)]

    def accuracy(self, label):
        return balanced_accuracy(self._truth, label(*self.test)[self._rows])
