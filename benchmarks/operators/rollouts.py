"""Trains the CNO, the FNO and the U-Net on runs for equal CPU time, and steps them on fresh runs.

python benchmarks/operators/rollouts.py --out OUT
"""

import argparse
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import peers
import torch
from contest import Choice, best_run
from problems import TRAINING_SEED
from threadpoolctl import threadpool_limits
from torch import nn

from reno_ros import Surrogate
from reno_ros.operators.scoring import relative_errors
from reno_ros.operators.signature import Signature
from reno_ros.physics import heated_plate, stirred_flow
from reno_ros.training.api import train_rollouts
from reno_ros.training.dataset import Samples, signature_of
from reno_ros.training.loop import Trainer
from reno_ros.training.settings import Schedule, TrainSettings

# Each problem's solver, its training runs, and its settings.
PROBLEMS = {
    "flow": (stirred_flow, 200, {"periodic": True, "input_names": ("vorticity", "forcing")}),
    "plate": (heated_plate, 100, {"input_names": ("temperature:K", "heating:K/s")}),
}
TEST_SEED, TEST_RUNS, TRIAL_RUNS, UNROLLED_STEPS = 4, 20, 4, 4
Runs = dict[str, np.ndarray]


def runs_of(name: str, seed: int, count: int, out: Path) -> Runs:
    """Solve some runs, or read them from an earlier call."""
    path = out / f"{name}.{seed}.npz"
    if not path.exists():
        np.savez(path, **PROBLEMS[name][0].random_runs(seed, count))
    return dict(np.load(path))


def last_errors(model: nn.Module | Surrogate, runs: Runs, signature: Signature) -> np.ndarray:
    """Return each run's error at its last step, in per cent: infinite if refused or not finite."""
    states, controls = runs["trajectories"], runs["controls"]
    if isinstance(model, Surrogate):
        last = model.rollout(states[:, 0], controls=controls)[:, -1]
    else:
        with torch.inference_mode():
            state = torch.tensor(states[:, 0])
            for control in torch.tensor(controls).unbind(1):
                state = model(torch.cat([state, control], 1))
        last = state.numpy()
    return np.nan_to_num(100 * relative_errors(last, states[:, -1], signature), nan=np.inf)


def peer(kind: str, training: Runs, settings: TrainSettings) -> tuple[nn.Module, Signature, str]:
    """Train a peer with the CNO's noise and loss, and unrolled too if a trial finds that better."""
    kept, _ = Samples.of_runs(**training).split(settings.held_out, settings.seed)
    signature = signature_of(kept, settings)
    trial = {name: array[:TRIAL_RUNS] for name, array in training.items()}

    def trained(choice: Choice, seconds: float) -> nn.Module:
        torch.manual_seed(0)
        network = peers.build(kind, signature, None, steps=True)
        schedule = Schedule(seconds=seconds, **asdict(choice))
        list(Trainer(network, kept, signature, schedule, time.process_time).run())
        return network

    def score(network: nn.Module) -> float:
        return float(np.median(last_errors(network, trial, signature)))

    network, choice = best_run(trained, score, 4, settings.seconds)
    unrolled = replace(choice, unroll=UNROLLED_STEPS)
    runs = {choice: network, unrolled: trained(unrolled, settings.seconds)}
    best = min(runs, key=lambda each: score(runs[each]))
    return runs[best], signature, str(best)


def main() -> None:
    """Print each network's errors, and leave the CNO in the output folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=60, help="CPU time for each model.")
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--kinds", nargs="+", default=("cno", "fno", "unet"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    for name in arguments.problems:
        _, count, options = PROBLEMS[name]
        training = runs_of(name, TRAINING_SEED, count, arguments.out)
        test = runs_of(name, TEST_SEED, TEST_RUNS, arguments.out)
        settings = TrainSettings(seconds=arguments.seconds, **options)
        for kind in arguments.kinds:
            if kind == "cno":
                path, keywords = arguments.out / f"{name}.onnx", asdict(settings)
                file, _ = train_rollouts(out=path, clock=time.process_time, **training, **keywords)
                model, signature, held = Surrogate(file), file.signature, file.certificate
                note = f"held out: {held.rollout_median[-1]:.2%}, {held.rollout_refused} refused"
            else:
                model, signature, note = peer(kind, training, settings)
            errors = last_errors(model, test, signature)
            print(
                f"{name} {kind}: median {np.median(errors):.3g}%, worst {errors.max():.3g}%, "
                f"{(errors < 100).sum()} of {len(errors)} last; {note}",
                flush=True,
            )


if __name__ == "__main__":
    main()
