"""Scores the identifier on robots that nothing was fitted to: `python -m benchmarks.zoo.run`."""

import argparse
from typing import NamedTuple

import numpy as np

from benchmarks.solver.timing import print_header, print_row
from benchmarks.zoo import calibration
from benchmarks.zoo.pool import in_parallel
from reno_ros import identify
from reno_ros.physics.zoo.robots import KINDS, WITHOUT_CONTACT, zoo_run
from reno_ros.switched.scoring import balanced_accuracy


class Score(NamedTuple):
    kind: str
    accuracy: float
    states: int
    evidence: float
    valid: float
    is_fit: bool
    gain_error: float
    outcomes: np.ndarray


def gain_error(model, run):
    """The largest error of an input's joint accelerations in free motion, as a share of them.

    It is NaN where the truth is unknown. Free motion is the contact state that comes nearest.
    """
    if run.gains is None or not all("/joint_states/" in name for name in model.input_names):
        return np.nan
    names, errors = model.predicted_names, []
    spellings = "/joint_states/j{}/velocity", "rate(/joint_states/j{}/position)"
    rows = [
        [i for i, n in enumerate(names) if n in [s.format(j) for s in spellings]]
        for j in range(len(run.gains))
    ]
    if not all(rows):
        return np.inf
    gains = (
        model.core[:, [own[0] for own in rows], len(names) :][..., : len(model.input_names)]
        / model.dt
    )
    # Slides and hinges have other units, so each joint counts in its own typical acceleration.
    scale = 1 / model.quality.typical_change[[own[0] for own in rows], None]
    for state in model.contact_states:
        own = model.contacts == state
        found = np.average(gains[own], axis=0, weights=model.samples[own])
        gaps, sizes = (np.linalg.norm(scale * a, axis=0) for a in (found - run.gains, run.gains))
        errors.append((gaps / sizes).max())
    return min(errors)


def score(seed):
    """Fit to the first 60% of a robot's log, and label the rest."""
    run = zoo_run(seed)
    cut = int(0.6 * len(run.contacts))
    model, truth = identify(run.recording[:cut]), run.contacts[cut:]
    found = model.predict(run.recording[cut:])
    return Score(
        run.kind,
        balanced_accuracy(truth, found.contacts),
        len(model.contact_states),
        model.evidence.strength,
        found.valid.mean(),
        model.fit_for_control,
        gain_error(model, run) if model.fit_for_control else np.nan,
        calibration.outcomes(truth, found.contacts, found.probability),
    )


def print_group(name, scores):
    accuracies = np.array([each.accuracy for each in scores])
    errors = [each.gain_error for each in scores if each.gain_error == each.gain_error]
    has_contact = scores[0].kind not in WITHOUT_CONTACT
    print_row(
        name,
        len(scores),
        f"{np.median(accuracies):.3f}" if has_contact else "",
        f"{(accuracies >= 0.9).mean():.0%}" if has_contact else "",
        f"{np.mean([each.states > 1 for each in scores]):.0%}",
        f"{np.mean([each.valid for each in scores]):.1%}",
        sum(each.is_fit for each in scores),
        f"{max(errors):.0%}" if errors else "",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=900_000)
    parser.add_argument("--robots", type=int, default=600)
    options = parser.parse_args()
    scores = in_parallel(score, range(options.first_seed, options.first_seed + options.robots))
    print_header(
        "Kind",
        "Robots",
        "Median score",
        "Score ≥ 0.90",
        "Given contact",
        "Valid",
        "Fit for control",
        "Worst gain error",
    )
    for name, is_without in (("**With contact**", False), ("**Without**", True)):
        kinds = [kind for kind in dict.fromkeys(KINDS) if (kind in WITHOUT_CONTACT) == is_without]
        for kind in kinds:
            print_group(kind, [each for each in scores if each.kind == kind])
        print_group(name, [each for each in scores if each.kind in kinds])
    print_header("Share right at a probability near", *calibration.BANDS)
    print_row(
        "Robots given contact",
        *calibration.shares_right([s.outcomes for s in scores if s.states > 1]),
    )
    print_row("All robots", *calibration.shares_right([each.outcomes for each in scores]))


if __name__ == "__main__":
    main()
