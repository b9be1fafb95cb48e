"""Fit the constants that decide between outcomes: `python -m benchmarks.zoo.fit_chooser`.

It writes `chooser.json`. Run it again after any change to the candidates or their traits.
"""

import argparse
import json
from dataclasses import asdict, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from benchmarks.zoo.calibration import outcomes
from benchmarks.zoo.pool import in_parallel
from reno_ros import identify
from reno_ros.physics.zoo.robots import KINDS, SECONDS, WITHOUT_CONTACT, zoo_run
from reno_ros.signals.cleaning import moving_steps
from reno_ros.switched.detection.boosting import boost
from reno_ros.switched.detection.chooser import FILE, Chooser, shipped_chooser
from reno_ros.switched.detection.discovery import proposals_in
from reno_ros.switched.detection.view import fine_view, slow_view
from reno_ros.switched.preparation import prepare
from reno_ros.switched.scoring import balanced_accuracy

# The least evidence is set so that these shares of the robots with no contact are given one, among
# views of up to 300 rows, of up to 800, and longer ones.
FALSE_ALARMS = 0.08, 0.08, 0.04
SHORT_ROWS = 300, 800
# A wrong number of states costs a candidate this much accuracy, however rare the odd state is.
MISCOUNT = 0.12
FOLDS = 3
ROBOTS_CALIBRATED = 780


def examples(seed):
    """Return the traits of one robot's candidates, and their accuracies: 0 if it has no contact."""
    random = np.random.default_rng(seed)
    run = zoo_run(seed, seconds=random.uniform(8, SECONDS))
    # Some logs end early, as a live window does at first.
    rows = max(int(len(run.contacts) * min(random.uniform(0.05, 1.4), 1)), 150)
    steps = moving_steps([run.recording.labelled(run.contacts)[:rows]])[0]
    if len(steps) < 100:
        return [], np.zeros(0), 0
    prepared = prepare(steps)
    truth, fine = prepared.steps.labels[prepared.searched], fine_view(prepared.motion)
    states = len(np.unique(truth[truth >= 0]))
    found = proposals_in(fine, False) + proposals_in(slow_view(fine), True)
    accuracies = [
        (
            balanced_accuracy(truth, candidate.labels[view.slow.owners])
            - MISCOUNT * (candidate.labels.max() + 1 != states)
        )
        * (states > 1)
        for view, candidate, _ in found
    ]
    return [each.traits for each in found], np.array(accuracies), len(fine)


def forest(chooser, robots, target):
    table = np.vstack([chooser.table(traits) for traits, _, _ in robots])
    targets = np.concatenate([target(accuracies) for _, accuracies, _ in robots])[:, None]
    # A robot's candidates are much alike, so each counts as less than one sample.
    return boost(table, targets, np.full(len(table), 0.04), 0 * targets, 300, 5, 0.13)


def fitted(chooser, robots):
    solved = [robot for robot in robots if robot[1].max() > 0.7]
    return replace(
        chooser,
        real=forest(chooser, robots, lambda found: np.clip((found - 0.6) / 0.25, 0, 1)),
        best=forest(chooser, solved, lambda found: np.exp((found - found.max()) / 0.05)),
    )


def with_least_evidence(chooser, robots):
    """Judge the robots that have no contact by forests that did not see them."""
    folds, found = np.arange(len(robots)) // len(KINDS) % FOLDS, []
    for fold in range(FOLDS):
        own = fitted(chooser, [robot for robot, k in zip(robots, folds, strict=True) if k != fold])
        for (traits, accuracies, rows), k in zip(robots, folds, strict=True):
            if k == fold and not accuracies.any():
                found.append((rows, own.judge(traits)[0].max()))
    rows, evidence = np.array(found).T
    groups = [np.digitize(rows, SHORT_ROWS) == k for k in range(len(SHORT_ROWS) + 1)]
    return replace(
        chooser,
        rows=tuple(float(np.median(rows[own])) for own in groups),
        least_evidence=tuple(
            round(np.quantile(evidence[own], 1 - share), 3)
            for own, share in zip(groups, FALSE_ALARMS, strict=True)
        ),
    )


def margins(seed):
    """Return rows of (merit, is taught, the answer's log-odds at a trust of 1, is right)."""
    run = zoo_run(seed)
    cut, is_taught = int(0.6 * len(run.contacts)), seed % 4 == 0
    if run.kind in WITHOUT_CONTACT:
        return np.zeros((0, 4))
    log = run.recording.labelled(run.contacts) if is_taught else run.recording
    model = identify(log[:cut])
    if model.detector is None:
        return np.zeros((0, 4))
    found, trust = model.predict(log[cut:]), model.detector.trust
    chances, right = outcomes(run.contacts[cut:], found.contacts, found.probability).T
    return np.c_[
        np.full((len(right), 2), [trust - 1, is_taught]),
        logit(chances.clip(1e-9, 1 - 1e-9)) / trust,
        right,
    ]


def with_trust(chooser, seeds):
    """Run whole fits with a trust of 1 + merit, and find the one that calibrates them."""
    save(replace(chooser, trust=(1.0, 1.0, 1.0)))
    shipped_chooser.cache_clear()
    merit, is_taught, odds, right = np.vstack(in_parallel(margins, seeds)).T

    def squared_error(trust):
        # The log-likelihood would be ruled by the few robots that are wholly wrong.
        return np.mean(
            (expit(odds * np.where(is_taught, trust[2], trust[0] + trust[1] * merit)) - right) ** 2
        )

    best = minimize(squared_error, np.ones(3), bounds=[(0.2, 10), (0, 10), (0.2, 10)], tol=1e-10)
    return replace(chooser, trust=tuple(best.x.round(3)))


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
    parser.add_argument("--robots", type=int, default=5460)
    seeds = range(10_000, 10_000 + parser.parse_args().robots)
    robots = [robot for robot in in_parallel(examples, seeds) if robot[0]]
    chooser = Chooser(tuple(robots[0][0][0]), None, None, (), (), (1.0, 1.0, 2.0))
    chooser = with_least_evidence(fitted(chooser, robots), robots)
    save(chooser := with_trust(chooser, seeds[:ROBOTS_CALIBRATED]))
    print(f"Least evidence {chooser.least_evidence} at {chooser.rows} rows, trust {chooser.trust}")


if __name__ == "__main__":
    main()
