"""Trains the CNO and its peers for equal CPU time with one optimiser, and scores them.

python benchmarks/operators/accuracy.py --reference FOLDER [--darcy FOLDER] --out FOLDER
"""

import argparse
import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import peers
import torch
from problems import PROBLEMS, Pairs, darcy_pairs
from threadpoolctl import threadpool_limits
from torch import nn

from reno_ros import RenoError, Surrogate
from reno_ros.operators.range_check import NO_LIMITS
from reno_ros.operators.scoring import relative_errors
from reno_ros.operators.signature import Signature
from reno_ros.training.api import train
from reno_ros.training.dataset import Samples
from reno_ros.training.loop import Trainer
from reno_ros.training.settings import Schedule, TrainSettings

TRAINING_SEED, TEST_SEED = 1, 2
TEST_SAMPLES, SWEEP_SAMPLES = 256, 32
# Of the budget, for each trial of a peer's settings. Trials are not charged to the peer.
TRIAL_SHARE = 1 / 8


@dataclass(frozen=True)
class Choice:
    """A peer's settings."""

    small: bool
    rate: float
    batch: int


@dataclass(frozen=True)
class Contest:
    """What every peer of one problem shares."""

    signature: Signature
    kept: Samples
    held_out: Samples
    reference: Path

    def trained(self, kind: str, choice: Choice, seconds: float) -> nn.Module:
        """Train one peer."""
        torch.manual_seed(0)
        network = peers.build(kind, choice.small, self.signature, self.reference)
        schedule = Schedule(seconds=seconds, rate=choice.rate, batch=choice.batch)
        for _ in Trainer(
            network, self.kept, self.signature.outputs, schedule, time.process_time
        ).run():
            pass
        return network

    def best_choice(self, kind: str, seconds: float) -> Choice:
        """Try three or four rates, then half the batch, then the full size, on held-out samples."""
        scores = {}

        def best_with(*choices: Choice) -> Choice:
            for choice in choices:
                try:
                    network = self.trained(kind, choice, seconds)
                    scores[choice] = self.error(
                        network, (self.held_out.inputs[:48], self.held_out.outputs[:48])
                    )
                except RenoError:
                    scores[choice] = np.inf
            return min(scores, key=scores.get)

        batch = 16 if self.kept.inputs[0].size <= 256 else 4
        best = best_with(*(Choice(True, rate, batch) for rate in (3e-3, 1e-2, 3e-2)))
        if best.rate != 1e-2:
            best = best_with(replace(best, rate=1e-3 if best.rate < 1e-2 else 1e-1))
        best = best_with(replace(best, batch=batch // 2))
        return best_with(replace(best, small=False))

    def error(self, model: nn.Module | Surrogate, pairs: Pairs) -> float:
        """Return the median relative L2 error, in per cent."""
        inputs, outputs = pairs
        if isinstance(model, Surrogate):
            answers = model(inputs)
        else:
            with torch.inference_mode():
                answers = torch.cat(
                    [model(x) for x in torch.tensor(inputs).float().split(4)]
                ).numpy()
        return 100 * float(np.median(relative_errors(answers, outputs, self.signature)))


def data(name: str, darcy: Path) -> tuple[Pairs, Pairs, dict[int, Pairs]]:
    """Return the training pairs, the test pairs, and test pairs by resolution."""
    if name == "darcy":
        sweep = {points: darcy_pairs(darcy, f"test_{points}") for points in (16, 32)}
        return darcy_pairs(darcy, "train_16"), sweep[16], sweep
    problem = PROBLEMS[name]
    return (
        problem.pairs(TRAINING_SEED, problem.samples, problem.points),
        problem.pairs(TEST_SEED, TEST_SAMPLES, problem.points),
        problem.sweep(TEST_SEED, SWEEP_SAMPLES),
    )


def compete(name: str, arguments: argparse.Namespace) -> dict:
    """Run one problem, and leave the CNO in the output folder."""
    training, test, sweep = data(name, arguments.darcy)
    periodic, path = name in PROBLEMS and PROBLEMS[name].periodic, arguments.out / f"{name}.onnx"
    file, _ = train(
        *training, path, seconds=arguments.seconds, periodic=periodic, clock=time.process_time
    )
    split = Samples.checked(*training).split(TrainSettings.held_out, TrainSettings.seed)
    contest = Contest(file.signature, *split, arguments.reference)
    models = {"cno": Surrogate(file, NO_LIMITS)}
    results = {
        "cno": asdict(file.certificate)
        | {"refused": len(Surrogate(file).evaluate(test[0]).refusals)}
    }
    for kind in arguments.peers:
        choice = contest.best_choice(kind, TRIAL_SHARE * arguments.seconds)
        models[kind] = contest.trained(kind, choice, arguments.seconds)
        results[kind] = asdict(choice) | {"weights": peers.weights(models[kind])}
    for kind, model in models.items():
        results[kind]["error"] = contest.error(model, test)
        if kind in ("cno", "fno"):
            results[kind]["by_resolution"] = {
                n: contest.error(model, each) for n, each in sweep.items()
            }
    return results


def main() -> None:
    """Write PROBLEM.json and PROBLEM.onnx for each problem, and print the errors."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--reference", type=Path, required=True, help="The authors' CNO repository."
    )
    parser.add_argument(
        "--darcy", type=Path, help="Holds the neuraloperator 0.3.0 wheel's darcy_*.pt."
    )
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=45, help="CPU time for each model.")
    parser.add_argument("--problems", nargs="+", choices=[*PROBLEMS, "darcy"])
    parser.add_argument("--peers", nargs="*", choices=peers.KINDS, default=peers.KINDS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    for name in arguments.problems or [*PROBLEMS, *["darcy"] * bool(arguments.darcy)]:
        results = compete(name, arguments)
        (arguments.out / f"{name}.json").write_text(json.dumps(results, indent=1))
        print(name, *(f"{kind} {each['error']:.3g}%" for kind, each in results.items()), flush=True)


if __name__ == "__main__":
    main()
