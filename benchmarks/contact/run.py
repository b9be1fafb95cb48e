"""Print the tables of docs/contact-benchmarks.md: `python -m benchmarks.contact.run DATA`."""

import argparse
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.contact import peers, scores
from benchmarks.contact.datasets import all_datasets, emps, simulated_datasets
from benchmarks.solver.timing import print_header, print_row, timed
from reno_ros import identify
from reno_ros.switched.offline import run_identification
from reno_ros.switched.scoring import balanced_accuracy
from reno_ros.switched.settings import IdentifySettings
from reno_ros.switched.warm_up import warm_up


def ours(datasets, options):
    print_header(
        "Data",
        "Modes, contact states",
        "Offline",
        "Online",
        "Valid",
        "Delay, ms",
        "False switches a minute",
        "20-step gain",
    )
    for name, load in datasets.items():
        dataset = load()
        model, truth = identify(dataset.train), scores.truth_of(dataset)
        found, recording = scores.contacts_of(model, dataset), dataset.test[0][0]
        valid = np.concatenate([model.predict(part).valid for part, _ in dataset.test]).mean()
        delay, false = scores.timing_faults(truth, found, np.diff(recording.times).mean())
        errors = [
            scores.rollout_error(m, dataset) for m in (identify(dataset.train, modes=1), model)
        ]
        print_row(
            name,
            f"{len(model.modes)}, {len(model.contact_states)}",
            f"{balanced_accuracy(truth, found):.3f}",
            f"{balanced_accuracy(truth, scores.online_contacts(dataset)):.3f}",
            f"{valid:.1%}",
            f"{delay:.0f}",
            f"{false:.0f}",
            f"{errors[0] / errors[1]:.2f}×",
        )


def beside_peers(datasets, options):
    print_header(
        "Data",
        "Ours",
        "k-LinReg",
        "Plain HMM",
        "dynamax",
        "Threshold",
        "Error ÷ best peer's",
        "Our fit, s",
        "dynamax, s a start",
    )
    for name, load in datasets.items():
        dataset, dynamax = load(), peers.Dynamax()
        seconds, found = timed(run_identification, dataset.train, IdentifySettings())
        own = balanced_accuracy(scores.truth_of(dataset), scores.contacts_of(found.model, dataset))
        data = scores.PeerData(found, dataset)
        theirs = [
            data.accuracy(fit(*data.train, dataset.contacts, options.seed))
            for fit in (peers.k_linreg, peers.plain_hmm, dynamax)
        ]
        threshold = data.accuracy(peers.supervised_threshold(*data.test, data.test_truth))
        print_row(
            name,
            *(f"{accuracy:.3f}" for accuracy in (own, *theirs, threshold)),
            f"{(1 - own) / max(1 - max(theirs), 1e-9):.2f}",
            f"{seconds:.2f}",
            f"{dynamax.seconds:.2f}",
        )


def friction(datasets, options):
    """Read mass and friction from m·a = force − viscous·v − Coulomb·sign(v) − offset."""
    model = identify(emps(options.data / "emps").train)
    rows = np.array([mode.matrix[1] for mode in model.modes])
    masses = model.dt / rows[:, 2]
    viscous, offsets = (1 - rows[:, 1]) * masses / model.dt, rows[:, 3] * masses / model.dt
    print_header("EMPS", "Found", "Reference", "Error")
    for name, found, reference in (
        ("Mass, kg", masses.mean(), 95.11),
        ("Viscous friction, N s/m", viscous.mean(), 203.50),
        ("Coulomb friction, N", np.ptp(offsets) / 2, 20.39),
    ):
        print_row(name, f"{found:.2f}", f"{reference:.2f}", f"{found / reference - 1:+.1%}")


PARTS = {"ours": ours, "peers": beside_peers, "friction": friction}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of recordings")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--only", default="", help="keep the sets whose name has this text")
    parser.add_argument("--seed", type=int, default=20_270)
    options = parser.parse_args()
    datasets = {**all_datasets(options.data), **simulated_datasets(options.seed)}
    warm_up()
    with threadpool_limits(1):
        for part in options.parts:
            print()
            PARTS[part](
                {name: load for name, load in datasets.items() if options.only in name}, options
            )


if __name__ == "__main__":
    main()
