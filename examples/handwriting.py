"""Letters as switched systems: learn each, write it again, and recognise held-out ones.

    python examples/handwriting.py FOLDER letters.png

FOLDER holds pen trajectories from the UCI Character Trajectories set, as LETTER_N.csv with the
columns time, vx and vy. A letter is a few strokes, each one linear mode of the pen's position and
velocity, and an automaton gives their order.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from reno_ros import Recording, identify, read_log
from reno_ros.signals.cleaning import moving_steps
from reno_ros.switched.automaton import START, Automaton

STROKES = 6


def read_letter(path):
    """Drop the zeros that pad the file. The input is how far through the letter the pen is."""
    log = read_log(path, "vx,vy")
    moving = np.flatnonzero(log.states.any(axis=1))
    log = log[moving[0] : moving[-1] + 1]
    states = np.hstack([log.states.cumsum(axis=0), log.states])
    return Recording.from_arrays(log.times, states, np.linspace(0, 1, len(log)))


class Letter:
    def __init__(self, examples):
        self.model = identify(examples, modes=STROKES, horizon=0)
        strokes = [self.model.predict(example).modes for example in examples]
        self.automaton = Automaton.learn(strokes, whole=True)
        squares = np.vstack([self._squares(example) for example in examples])
        self.variances = (squares.sum(axis=2).min(axis=1).mean() + 1e-12) * np.ones(2) / 2
        self.start = np.mean([example.states[0] for example in examples], axis=0)
        self.steps = round(np.mean([len(example) for example in examples]))

    def write(self):
        """The automaton says which strokes may follow, and the guard says when."""
        place, path, stayed = self.automaton.states[0], [self.start], 0
        for progress in np.linspace(0, 1, self.steps):
            point = np.r_[path[-1], progress, 1]
            scores = self.model.guard[place.mode] @ point
            stroke = max({*place.edges, place.mode} - {START}, key=scores.__getitem__)
            if stroke != place.mode:
                place, stayed = self.automaton.states[place.edges[stroke][0]], 0
            if (stayed := stayed + 1) > 1.5 * place.dwell and place.ends and progress > 0.8:
                break
            path.append(self.model.core[stroke] @ point)
        return np.array(path)[:, :2]

    def surprise(self, example):
        """Return the mean negative log-likelihood of a trajectory's steps under the model."""
        squares = self._squares(example) / self.variances
        return (
            (np.log1p(squares / 4) * 2.5 + np.log(self.variances) / 2)
            .sum(axis=2)
            .min(axis=1)
            .mean()
        )

    def _squares(self, example):
        """Return each step's squared errors under each mode, as (steps, modes, states)."""
        pairs = self.model.sampling.whole_pairs(moving_steps([example])[0])
        predicted = np.insert(
            pairs.points, pairs.points.shape[1], 1, axis=1
        ) @ self.model.dynamics.swapaxes(1, 2)
        return (pairs.changes - predicted).swapaxes(0, 1)[..., 2:4] ** 2


def main(folder, picture):
    examples = defaultdict(list)
    for path in sorted(Path(folder).glob("*.csv")):
        examples[path.stem.split("_")[0]].append(read_letter(path))
    right = total = 0
    for held in range(min(map(len, examples.values()))):
        letters = {name: Letter(own[:held] + own[held + 1 :]) for name, own in examples.items()}
        for name, own in examples.items():
            right += name == min(letters, key=lambda guess: letters[guess].surprise(own[held]))
            total += 1
    print(f"Recognised {right} of {total} held-out letters.")

    figure = Figure(figsize=(12, 3.2), layout="constrained")
    for axes, (name, letter) in zip(
        figure.subplots(2, (len(letters) + 1) // 2).flat, letters.items(), strict=False
    ):
        axes.plot(*examples[name][-1].states[:, :2].T, color="0.75", linewidth=3)
        axes.plot(*letter.write().T, linewidth=1.2)
        axes.set(title=name, aspect="equal", xticks=[], yticks=[], frame_on=False)
    figure.suptitle("Written by the model (blue), beside a held-out letter (grey)")
    figure.savefig(picture)
    print(f"Wrote {picture}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
