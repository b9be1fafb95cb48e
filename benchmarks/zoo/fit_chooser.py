"""Fit the constants that decide between outcomes: `python -m benchmarks.zoo.fit_chooser`.

It writes `chooser.json`. Run it again after any change to the candidates or their traits.
"""

import argparse
import json
from dataclasses import asdict, replace

import numpy as np

from benchmarks.zoo.pool import in_parallel
from reno_ros.physics.zoo.robots import KINDS, SECONDS, zoo_run
from reno_ros.signals.cleaning import moving_steps
from reno_ros.switched.detection.boosting import boost
from reno_ros.switched.detection.chooser import FILE, Chooser
from reno_ros.switched.detection.discovery import proposals_in
from reno_ros.switched.detection.view import fine_view, slow_view
from reno_ros.switched.preparation import prepare
from reno_ros.switched.scoring import balanced_accuracy

# Of the robots with no contact, this share may be given one. That sets the least evidence.
FALSE_ALARMS = 0.025
FOLDS = 3


def examples(seed):
    """Return the traits of one robot's candidates, and their accuracies: 0 if it has no contact."""
    run = zoo_run(seed, seconds=np.random.default_rng(seed).uniform(4, SECONDS))
    prepared = prepare(moving_steps([run.recording.labelled(run.contacts)])[0])
    truth, fine = prepared.steps.labels[prepared.searched], fine_view(prepared.motion)
    found = proposals_in(fine, False) + proposals_in(slow_view(fine), True)
    accuracies = [
        balanced_accuracy(truth, candidate.labels[view.slow.owners]) * (truth.max() > 0)
        for view, candidate, _ in found
    ]
    return [each.traits for each in found], np.array(accuracies)


def forest(chooser, robots, target):
    table = np.vstack([chooser.table(traits) for traits, _ in robots])
    targets = np.concatenate([target(accuracies) for _, accuracies in robots])[:, None]
    # A robot's candidates are much alike, so each counts as less than one sample.
    return boost(table, targets, np.full(len(table), 0.3), 0 * targets, 300, 4, 0.1)


def fitted(chooser, robots):
    solved = [robot for robot in robots if robot[1].max() > 0.7]
    return replace(
        chooser,
        real=forest(chooser, robots, lambda found: np.clip((found - 0.6) / 0.25, 0, 1)),
        best=forest(chooser, solved, lambda found: np.exp((found - found.max()) / 0.05)),
    )


def least_evidence(chooser, robots):
    """Judge the robots that have no contact by forests that did not see them."""
    folds, evidence = np.arange(len(robots)) // len(KINDS) % FOLDS, []
    for fold in range(FOLDS):
        own = fitted(chooser, [robot for robot, k in zip(robots, folds, strict=True) if k != fold])
        for (traits, accuracies), k in zip(robots, folds, strict=True):
            if k == fold and not accuracies.any():
                real, merits = own.judge(traits)
                evidence.append(real[merits.argmax()])
    return float(np.quantile(evidence, 1 - FALSE_ALARMS))


def save(chooser):
    def rounded(array):
        return (
            array.tolist()
            if array.dtype.kind == "i"
            else np.char.mod("%.4g", array).astype(float).tolist()
        )

    FILE.write_text(json.dumps(asdict(chooser), default=rounded, separators=(",", ":")) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", type=int, default=2400)
    seeds = range(10_000, 10_000 + parser.parse_args().robots)
    robots = [robot for robot in in_parallel(examples, seeds) if robot[0]]
    chooser = Chooser(tuple(robots[0][0][0]), None, None, 0.0, (1.0, 1.0, 2.0))
    chooser = replace(fitted(chooser, robots), least_evidence=least_evidence(chooser, robots))
    save(chooser)
    print(f"Least evidence {chooser.least_evidence:.3f}")


if __name__ == "__main__":
    main()
