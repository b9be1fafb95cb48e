"""Detectors that labels taught, beside boosted trees that see the same channels and labels."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.contact import scores
from benchmarks.solver.timing import print_header, print_row
from reno_ros import identify
from reno_ros.switched.scoring import mean_recall

FEW_SECONDS = 5
# The share of its past that each of the trees' running means keeps in a step.
KEEPS = 0, 0.6, 0.85, 0.95


def features(recording):
    table = np.hstack([recording.states, recording.applied])
    moves = table - table[0]
    return np.hstack([table, *(moves - lfilter([0, 1 - k], [1, -k], moves, axis=0) for k in KEEPS)])


def trees(dataset, labels):
    from sklearn.ensemble import HistGradientBoostingClassifier

    table, labels = np.vstack([features(part) for part in dataset.train]), np.concatenate(labels)
    forest = HistGradientBoostingClassifier(class_weight="balanced", random_state=0)
    forest.fit(table[labels >= 0], labels[labels >= 0])
    return forest.predict(np.vstack([features(part) for part, _ in dataset.test]))


def ours(dataset, labels):
    taught = [part.labelled(own) for part, own in zip(dataset.train, labels, strict=True)]
    return scores.contacts_of(identify(taught), dataset)


def few(dataset):
    """Keep the labels of 5 s, from a second before the first switch."""
    labels, first = np.concatenate(dataset.train_labels), dataset.train[0]
    rate, known = (len(first) - 1) / np.ptp(first.times), np.flatnonzero(labels >= 0)
    start = max(known[np.flatnonzero(np.diff(labels[known]))[0]] - rate, 0)
    rows = np.arange(len(labels))
    kept = np.where((start <= rows) & (rows < start + FEW_SECONDS * rate), labels, -1)
    return np.split(kept, np.cumsum([len(part) for part in dataset.train])[:-1])


def taught(datasets, options):
    print_header("Data", "All labels: ours", "Trees", "5 s of labels: ours", "Trees")
    for name, load in datasets.items():
        dataset = load()
        truth = scores.truth_of(dataset)
        found = (
            f(dataset, labels)
            for labels in (dataset.train_labels, few(dataset))
            for f in (ours, trees)
        )
        print_row(name, *(f"{mean_recall(truth, contacts):.3f}" for contacts in found))
