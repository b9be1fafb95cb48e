"""Print the tables of docs/prediction-benchmarks.md: `python -m benchmarks.prediction.run`."""

import argparse
import json
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.prediction import peers
from benchmarks.prediction.datasets import groups
from benchmarks.solver.timing import geometric_mean, print_header, print_row, timed
from reno_ros import identify
from reno_ros.switched.warm_up import warm_up

SECONDS = 0.1
PEERS = "Hold", "First release", "Ridge", "PARC", "MLP"


def peer_scores(problem, release, with_parc):
    parc = peers.parc(problem) if with_parc else np.nan
    others = peers.first_release(problem, release), peers.ridge(problem), parc
    errors = peers.rms(problem.truth), *others, peers.mlp(problem)
    return dict(zip(PEERS, errors, strict=True))


def our_scores(problem):
    seconds, model = timed(identify, problem.train)
    found = [model.predict(recording, problem.horizon) for recording in problem.test]
    misses = problem.misses([each.states for each in found])
    bands = problem.at_ends([each.band for each in found])[:, : misses.shape[1]] / problem.spread
    valid = problem.at_ends([each.valid for each in found])
    return {
        "Ours": peers.rms(misses),
        "Modes": len(model.distinct_modes),
        "Memory": len(model.memory_names),
        "In the band": float((np.abs(misses) <= bands)[np.isfinite(bands)].mean()),
        "Valid": float(valid.mean()),
        "Worst valid": float((np.abs(misses) - np.abs(problem.truth))[valid].max(initial=0)),
        "Fit, s": seconds,
    }


def table(sets, options):
    rows = {}
    for name, load in sets.items():
        problem = peers.Problem(*load(), SECONDS)
        kept = options.keep and options.keep / f"{name} {options.seed}.json"
        is_kept = kept and kept.exists()
        # PARC takes a minute a set, so the simulated plants go without it.
        arguments = problem, options.release, not name.endswith("Hz")
        theirs = json.loads(kept.read_text()) if is_kept else peer_scores(*arguments)
        if kept:
            kept.write_text(json.dumps(theirs))
        seconds = {"MLP, s": timed(peers.network, problem.x, problem.y)[0]}
        rows[name] = row = theirs | our_scores(problem) | seconds
        if len(rows) == 1:
            print_header("Data", *row)
        print_row(name, *("" if value != value else value for value in row.values()))
    print()
    for ours, theirs in [*(("Ours", peer) for peer in PEERS), ("Fit, s", "MLP, s")]:
        ratios = np.array([row[ours] / row[theirs] for row in rows.values()])
        if np.isfinite(ratios).all():
            print(f"{ours} ÷ {theirs}: {geometric_mean(ratios):.2f}, at worst {ratios.max():.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of recordings")
    parser.add_argument("release", type=Path, help="a checkout of the first release")
    parser.add_argument("--only", default="", help="keep the sets whose name has this text")
    parser.add_argument("--seed", type=int, default=20_280)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the peers' scores")
    options = parser.parse_args()
    warm_up()
    peers.network(np.eye(2), np.eye(2))
    with threadpool_limits(1):
        for title, sets in groups(options.data, options.seed).items():
            if chosen := {name: load for name, load in sets.items() if options.only in name}:
                print(f"\n## {title}")
                table(chosen, options)


if __name__ == "__main__":
    main()
