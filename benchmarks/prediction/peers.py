"""Other ways to predict. Each predicts the horizon directly, and is tuned on the training part."""

import json
import subprocess
import sys
import warnings
from itertools import product

import numpy as np

from benchmarks.prediction.datasets import as_arrays

LAGS = 1, 2, 4, 8, 16
# The logged inputs over the horizon are given as the means of this many stretches.
STRETCHES = 10
TUNING_SHARE = 0.2
EPOCHS, BATCH = 60, 128
_PARC_ROWS = 3000


class Problem:
    """Standardised features and changes of the training and the test part, and the scoring."""

    def __init__(self, train, test, seconds):
        self.train, self.test = train, test
        dt = np.median(np.concatenate([np.diff(recording.times) for recording in train]))
        self.horizon = max(1, round(seconds / dt))
        self.spread = np.concatenate([recording.states for recording in train]).std(axis=0)
        (x, self.y), (later, self.truth) = self._tables(train), self._tables(test)
        mean, spread = x.mean(axis=0), x.std(axis=0) + 1e-12
        self.x, self.later = (x - mean) / spread, (later - mean) / spread
        self.cut = int((1 - TUNING_SHARE) * len(x))

    def origins(self, recording):
        return np.arange(LAGS[-1], len(recording) - self.horizon)

    def _tables(self, recordings):
        features, changes = [], []
        edges = np.unique(np.linspace(0, self.horizon, STRETCHES + 1).round().astype(int))
        for recording in recordings:
            rows, now = self.origins(recording), np.hstack([recording.states, recording.inputs])
            sums = np.cumsum(np.pad(recording.inputs, [(1, 0), (0, 0)]), axis=0)
            coming = np.diff(sums[rows[:, None] + edges], axis=1).reshape(len(rows), -1)
            past = [now[rows] - now[rows - lag] for lag in LAGS]
            features.append(np.hstack([now[rows], *past, coming]))
            changes.append(recording.states[rows + self.horizon] - recording.states[rows])
        return np.concatenate(features), np.concatenate(changes) / self.spread

    def at_ends(self, tables):
        """Return the scored rows of tables that have one row a sample of the test part."""
        parts = zip(tables, self.test, strict=True)
        return np.concatenate([np.asarray(t)[self.origins(r) + self.horizon] for t, r in parts])

    def misses(self, predicted):
        """Return the errors of predicted states. Where there is none, holding stands in."""
        ends = self.at_ends(predicted)[:, : len(self.spread)]
        misses = (ends - self.at_ends([each.states for each in self.test])) / self.spread
        return np.where(np.isnan(misses), -self.truth, misses)

    def tuned(self, fit, options):
        """Choose on the end of the training part, fit to all of it, and return the test error."""
        x, y, cut = self.x, self.y, self.cut
        best = min(options, key=lambda each: rms(fit(x[:cut], y[:cut], *each)(x[cut:]) - y[cut:]))
        return rms(fit(x, y, *best)(self.later) - self.truth)


def rms(errors):
    return float(np.sqrt(np.mean(errors**2)))


def ridge(problem):
    def fit(x, y, strength):
        centre, mean = x.mean(axis=0), y.mean(axis=0)
        gram = (x - centre).T @ (x - centre) + strength * len(x) * np.eye(x.shape[1])
        weights = np.linalg.solve(gram, (x - centre).T @ y)
        return lambda points: (points - centre) @ weights + mean

    return problem.tuned(fit, [(10.0**power,) for power in range(-8, 3)])


def network(x, y, rate=5e-3, decay=0.01):
    """Train an MLP with two hidden layers of 64."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    scale = y.std(axis=0) + 1e-12
    x, y = torch.tensor(x).float(), torch.tensor(y / scale).float()
    hidden = nn.Linear(x.shape[1], 64), nn.GELU(), nn.Linear(64, 64), nn.GELU()
    layers = nn.Sequential(*hidden, nn.Linear(64, y.shape[1]))
    optimiser = torch.optim.AdamW(layers.parameters(), rate, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS * -(-len(x) // BATCH))
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(x)).split(BATCH):
            optimiser.zero_grad()
            nn.functional.mse_loss(layers(x[rows]), y[rows]).backward()
            optimiser.step()
            schedule.step()
    return lambda points: layers(torch.tensor(points).float()).detach().numpy() * scale


def mlp(problem):
    return problem.tuned(network, [(1e-3, 0.01), (5e-3, 0.01), (5e-3, 1.0)])


def parc(problem):
    from pyparc.parc import PARC

    def fit(x, y, modes, strength):
        np.random.seed(0)  # noqa: NPY002
        model = PARC(
            modes, strength, 8, softmax_maxiter=100, initialization=("kmeans", 2), verbose=0
        )
        every = len(x) // _PARC_ROWS + 1
        with warnings.catch_warnings(action="ignore"):
            model.fit(x[::every], y[::every], np.zeros(y.shape[1]))
        return lambda points: model.predict(points)[0].reshape(len(points), -1)

    return problem.tuned(fit, list(product((3, 10), (0.01, 100.0))))


_RELEASED = """
import json, sys
from reno_ros import Recording, identify
train, test, horizon = json.load(sys.stdin)
model = identify([Recording.from_arrays(*each) for each in train])
found = [model.predict(Recording.from_arrays(*each), horizon).states.tolist() for each in test]
json.dump(found, sys.stdout)
"""


def first_release(problem, checkout):
    """Run the first release's own code, from a checkout of it."""
    given = json.dumps([as_arrays(problem.train), as_arrays(problem.test), problem.horizon])
    run = subprocess.run(
        [sys.executable, "-c", _RELEASED], input=given, text=True, cwd=checkout, capture_output=True
    )
    return np.nan if run.returncode else rms(problem.misses(json.loads(run.stdout)))
