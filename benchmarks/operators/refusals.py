"""How well the error estimate tells wrong answers from ordinary ones.

python benchmarks/operators/refusals.py --darcy FOLDER --fields FOLDER --out OUT

It takes the models that accuracy.py and rollouts.py left in OUT, and the two shipped ones.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import unlike
from problems import NAMES, Pairs, Sources
from rollouts import PROBLEMS as STEPPED
from rollouts import TEST_RUNS, TEST_SEED, runs_of
from scipy.stats import spearmanr

from reno_ros import Surrogate
from reno_ros.operators.range_check import NO_LIMITS
from reno_ros.operators.scoring import relative_errors
from reno_ros.training.dataset import Samples

BADLY_WRONG = 0.2
# A sensor's noise, as shares of each input's range.
NOISES = (0.002, 0.01)


def cases(sources: Sources) -> Iterator[tuple[str, Surrogate, Pairs, Pairs | None]]:
    """Yield each model's name, the model, ordinary pairs, and pairs unlike its training data."""
    for name in (*NAMES, *STEPPED):
        if (path := sources.out / f"{name}.onnx").exists():
            if name in STEPPED:
                runs = runs_of(name, TEST_SEED, TEST_RUNS, sources.out)
                ordinary = Samples.of_runs(**runs).arrays[:2]
            else:
                ordinary = sources.test(name)
            others = unlike.PAIRS[name]() if name in unlike.PAIRS else None
            if name == "obstacle":
                others = sources.recorded("obstacle_unlike")
            yield name, Surrogate.load(path), ordinary, others
    yield (
        "shipped burgers",
        Surrogate.load("burgers"),
        sources.test("burgers"),
        unlike.burgers_pairs(),
    )
    yield "shipped pad", Surrogate.load("pad"), unlike.ordinary_presses(), unlike.flat_presses()


def report(name: str, surrogate: Surrogate, ordinary: Pairs, others: Pairs | None) -> None:
    """Print one row."""
    signature, unchecked = surrogate.signature, Surrogate(surrogate.file, NO_LIMITS)
    inputs, truth = ordinary
    answers = unchecked.evaluate(inputs)
    errors = relative_errors(answers.fields, truth, signature)
    spans = np.reshape([each.span for each in signature.inputs], (-1, *[1] * (inputs.ndim - 2)))
    noise = spans * np.random.default_rng(0).standard_normal(inputs.shape)
    cells = [name, len(inputs), f"{np.mean(errors <= answers.error):.1%}"]
    cells.append(f"{spearmanr(errors, answers.error)[0]:.2f}")
    for level in (0, *NOISES):
        noisy = inputs + level * noise
        error = np.median(relative_errors(unchecked.evaluate(noisy).fields, truth, signature))
        cells.append(f"{1 - surrogate.evaluate(noisy).valid.mean():.1%} ({error:.2%})")
    means, deviations = np.array([[each.mean, each.deviation] for each in signature.inputs]).T
    white = (noise / spans)[:50].T * deviations[:, None] / 2 + means[:, None]
    cells.append(f"{1 - surrogate.evaluate(white.T).valid.mean():.0%}")
    if others:
        wrong = relative_errors(unchecked.evaluate(others[0]).fields, others[1], signature)
        bad, refused = ~(wrong <= BADLY_WRONG), ~surrogate.evaluate(others[0]).valid
        cells += [f"{refused[each].sum()} of {each.sum()}" for each in (bad, ~bad)]
        cells.append(f"{wrong[~refused].max(initial=0):.1%}")
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    Sources.add_arguments(parser)
    arguments = parser.parse_args()
    print(
        "| Model | Ordinary | Within the bound | Rank correlation | Refused (error) "
        f"| The same with noise of {' | '.join(map(str, NOISES))} "
        "| Pure noise refused | Unlike: badly wrong, refused | Others refused | Worst let through |"
    )
    for case in cases(Sources(arguments.out, arguments.darcy, arguments.fields)):
        report(*case)


if __name__ == "__main__":
    main()
