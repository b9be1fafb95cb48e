"""Trains the CNO and its peers for equal CPU time with one optimiser, and scores them.

python benchmarks/operators/accuracy.py --reference FOLDER --darcy FOLDER --fields FOLDER --out OUT
"""

import argparse
import json
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import peers
import torch
from contest import Choice, best_run
from problems import NAMES, PROBLEMS, Pairs, Sources
from threadpoolctl import threadpool_limits
from torch import nn

from reno_ros import Surrogate
from reno_ros.operators.range_check import NO_LIMITS
from reno_ros.operators.scoring import relative_errors
from reno_ros.operators.signature import Signature
from reno_ros.training.api import train
from reno_ros.training.dataset import Samples, signature_of
from reno_ros.training.loop import Trainer
from reno_ros.training.settings import Schedule, TrainSettings

KINDS = ("cno", *peers.KINDS)
TRIAL_SAMPLES = 48


def error(model: nn.Module | Surrogate, pairs: Pairs, signature: Signature) -> float:
    """Return the median relative L2 error, in per cent."""
    inputs, outputs = pairs
    if isinstance(model, Surrogate):
        answers = model(inputs)
    else:
        with torch.inference_mode():
            answers = torch.cat([model(x) for x in torch.tensor(inputs).float().split(4)]).numpy()
    return 100 * float(np.median(relative_errors(answers, outputs, signature)))


def compete(name: str, kind: str, sources: Sources, arguments: argparse.Namespace) -> dict:
    """Train and score one network on one problem. A CNO is left in the output folder."""
    training, periodic = sources.training(name), name in PROBLEMS and PROBLEMS[name].periodic
    settings = TrainSettings(periodic=periodic, seconds=arguments.seconds)
    if kind == "cno":
        path = arguments.out / f"{name}.onnx"
        file, _ = train(*training, path, clock=time.process_time, **asdict(settings))
        model, signature = Surrogate(file, NO_LIMITS), file.signature
        results = asdict(file.certificate)
    else:
        kept, held_out = Samples.checked(*training).split(settings.held_out, settings.seed)
        signature = signature_of(kept, settings)

        def trained(choice: Choice, seconds: float) -> nn.Module:
            torch.manual_seed(0)
            network = peers.build(kind, signature, arguments.reference)
            schedule = Schedule(seconds=seconds, **asdict(choice))
            list(Trainer(network, kept, signature, schedule, time.process_time).run())
            return network

        trial = held_out.inputs[:TRIAL_SAMPLES], held_out.outputs[:TRIAL_SAMPLES]
        batch = 16 if kept.inputs[0].size <= 256 else 4
        model, choice = best_run(
            trained, lambda each: error(each, trial, signature), batch, settings.seconds
        )
        results = asdict(choice) | {"weights": peers.weights(model)}
    results["error"] = error(model, sources.test(name), signature)
    if kind in ("cno", "fno"):
        sweep = sources.sweep(name).items()
        results["by_resolution"] = {n: error(model, pairs, signature) for n, pairs in sweep}
    return results


def main() -> None:
    """Write PROBLEM.KIND.json for each problem and network, and print the errors."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, help="The authors' CNO repository.")
    Sources.add_arguments(parser)
    parser.add_argument("--seconds", type=float, default=45, help="CPU time for each model.")
    parser.add_argument("--problems", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    arguments = parser.parse_args()
    sources = Sources(arguments.out, arguments.darcy, arguments.fields)
    torch.set_num_threads(1)
    threadpool_limits(1)
    for name in arguments.problems:
        for kind in arguments.kinds:
            results = compete(name, kind, sources, arguments)
            (arguments.out / f"{name}.{kind}.json").write_text(json.dumps(results, indent=1))
            print(f"{name} {kind} {results['error']:.3g}%", flush=True)


if __name__ == "__main__":
    main()
