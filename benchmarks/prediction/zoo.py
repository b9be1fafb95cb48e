"""The fit for the horizon on generated robots: `python -m benchmarks.prediction.zoo`."""

import argparse

import numpy as np

from benchmarks.prediction.datasets import split
from benchmarks.prediction.peers import rms
from benchmarks.solver.timing import geometric_mean, print_header, print_row
from benchmarks.zoo.pool import in_parallel
from reno_ros import identify
from reno_ros.physics.zoo.robots import zoo_run

SECONDS = 0.1
_MOST_ROWS = 10_000


def scores(seed):
    """Return the kind, and the figures on the rows that both models mark valid."""
    run = zoo_run(seed)
    (train,), (test,) = split(run.recording)
    test, ahead, width = test[:_MOST_ROWS], round(SECONDS * run.sensors.rate), test.states.shape[1]
    model, plain = identify(train), identify(train, horizon=0)
    found, before = model.predict(test, ahead), plain.predict(test, ahead)
    held = np.roll(test.states, ahead, axis=0)
    # A glitch is no truth to score against, nor to start from.
    rows = found.valid & before.valid & np.roll(before.valid, ahead)
    rows &= np.isfinite(found.states + before.states).all(axis=1) & np.isfinite(held).all(axis=1)
    misses = [(each[:, :width] - test.states)[rows] for each in (found.states, before.states, held)]
    scale = model.scale.inverse_spread[:width]
    ours, unrefined, holding = (rms(each * scale) for each in misses)
    inside = np.mean(np.abs(misses[0]) <= found.band[rows, :width])
    flags = bool(model.quality.unrefined_error), bool(model.memory_names)
    valid = found.valid.mean(), before.valid.mean()
    return run.kind, [ours / unrefined, ours / holding, inside, *flags, *valid]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=910_000)
    parser.add_argument("--robots", type=int, default=156)
    options = parser.parse_args()
    found = in_parallel(scores, range(options.seed, options.seed + options.robots))
    columns = "Robots", "Refined", "With memory", "Error ÷ single steps'", "At worst"
    print_header("Kind", *columns, "Error ÷ holding's", "In the band", "Valid", "Valid before")
    for kind in [*dict.fromkeys(kind for kind, _ in found), "All"]:
        rows = np.array([own for each, own in found if kind in (each, "All")])
        gains, shares, inside, *flags, valid, before = rows[np.isfinite(rows).all(axis=1)].T
        ratios = (f"{r:.2f}" for r in (geometric_mean(gains), gains.max(), geometric_mean(shares)))
        means = (f"{each.mean():.1%}" for each in (inside, valid, before))
        print_row(kind, len(gains), *(int(each.sum()) for each in flags), *ratios, *means)


if __name__ == "__main__":
    main()
