"""Print the tables of docs/contact-benchmarks.md: `python -m benchmarks.contact.run DATA`."""

import argparse
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.contact import peers, scores, teaching
from benchmarks.contact.datasets import all_datasets, emps, simulated_datasets
from benchmarks.solver.timing import print_header, print_row, timed
from benchmarks.zoo import calibration
from reno_ros import identify
from reno_ros.switched.offline import run_identification
from reno_ros.switched.scoring import balanced_accuracy, renamed, timing_faults
from reno_ros.switched.settings import IdentifySettings
from reno_ros.switched.warm_up import warm_up


def ours(datasets, options):
    print_header(
        "Data",
        "Modes, contact states",
        "Offline",
        "Valid",
        "Delay, ms",
        "False switches a minute",
        "20-step gain",
        "Fit, s",
    )
    outcomes, total = {}, 0.0
    for name, load in datasets.items():
        dataset = load()
        (seconds, model), truth = timed(identify, dataset.train), scores.truth_of(dataset)
        answers = [model.predict(part) for part, _ in dataset.test]
        found, valid, probabilities = (
            np.concatenate([getattr(each, field) for each in answers])
            for field in ("contacts", "valid", "probability")
        )
        outcomes[name], total = calibration.outcomes(truth, found, probabilities), total + seconds
        delay, false = timing_faults(truth, renamed(truth, found), np.diff(answers[0].times).mean())
        errors = [
            scores.rollout_error(m, dataset) for m in (identify(dataset.train, modes=1), model)
        ]
        print_row(
            name,
            f"{len(model.distinct_modes)}, {len(model.contact_states)}",
            f"{balanced_accuracy(truth, found):.3f}",
            f"{valid.mean():.1%}",
            f"{1e3 * delay:.0f}",
            f"{false:.0f}",
            f"{errors[0] / errors[1]:.2f}×",
            f"{seconds:.2f}",
        )
    print(f"\nThe fits took {total:.1f} s.")
    print_header("Share right at a probability near", *calibration.BANDS)
    recorded = [own for name, own in outcomes.items() if not name.endswith("Hz")]
    print_row("Recordings", *calibration.shares_right(recorded or list(outcomes.values())))


def online(datasets, options):
    print_header("Data", "Online")
    for name, load in datasets.items():
        dataset = load()
        print_row(
            name,
            f"{balanced_accuracy(scores.truth_of(dataset), scores.online_contacts(dataset)):.3f}",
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
    rows = model.core[:, 1]
    masses = model.dt / rows[:, 2]
    viscous, offsets = (1 - rows[:, 1]) * masses / model.dt, rows[:, 3] * masses / model.dt
    print_header("EMPS", "Found", "Reference", "Error")
    for name, found, reference in (
        ("Mass, kg", masses.mean(), 95.11),
        ("Viscous friction, N s/m", viscous.mean(), 203.50),
        ("Coulomb friction, N", np.ptp(offsets) / 2, 20.39),
    ):
        print_row(name, f"{found:.2f}", f"{reference:.2f}", f"{found / reference - 1:+.1%}")


PARTS = {
    "ours": ours,
    "online": online,
    "labels": teaching.taught,
    "peers": beside_peers,
    "friction": friction,
}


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
