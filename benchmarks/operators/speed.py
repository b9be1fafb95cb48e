"""Times one request through `Surrogate`, beside bare onnxruntime and the peers.

python benchmarks/operators/speed.py --reference FOLDER MODEL...
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import peers
import torch
from threadpoolctl import threadpool_limits
from timing import milliseconds, probe

from reno_ros import Surrogate
from reno_ros.operators.graph import INPUT, ending_at, open_session
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.range_check import NO_LIMITS


def fastest_fno(network: torch.nn.Module, sample: torch.Tensor) -> Callable[[], object]:
    """Return the faster of eager torch and TorchScript. The FNO has no ONNX export."""
    network(sample)  # Its first call fills a cache, which would make two traces differ.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        frozen = torch.jit.freeze(torch.jit.trace(network.eval(), sample))
    calls = {"eager": partial(network, sample), "frozen": partial(frozen, sample)}
    times = milliseconds(calls)
    return calls[min(times, key=times.get)]


def compare(model: str, reference: Path) -> None:
    """Print one model's table. Every network runs on the model's own grid.

    The checks run, and refuse nothing: a made-up input may be unlike the training data.
    """
    surrogate = Surrogate(ModelFile.read(model), NO_LIMITS)
    signature, geometry = surrogate.signature, surrogate.signature.geometry
    wider = [n * 3 // 2 for n in geometry.grid]
    sample, other = probe(surrogate), probe(surrogate, wider)
    bare = partial(open_session(surrogate.file.graph).run, None, {INPUT: sample})
    calls = {
        "Surrogate": partial(surrogate, sample),
        f"Surrogate, resampling {wider}": partial(surrogate, other),
        "bare onnxruntime": bare,
        "the same, with no estimate": partial(
            open_session(ending_at(surrogate.file.graph)).run, None, {INPUT: sample}
        ),
    }
    sizes = dict.fromkeys(calls, surrogate.certificate.weights)
    for kind in peers.KINDS:
        network = peers.build(kind, signature, reference, wraps=False).network
        sizes[kind] = peers.weights(network)
        if kind == "fno":
            calls[kind] = fastest_fno(network, torch.tensor(sample))
        else:
            session = open_session(peers.exported(network, torch.tensor(sample)))
            calls[kind] = partial(session.run, None, {INPUT: sample})
    times = milliseconds(calls)
    print(f"{model}, on {geometry.grid}\n{'':32}{'weights':>10}{'ms':>10}{'× Surrogate':>13}")
    for name, time in times.items():
        print(f"{name:32}{sizes[name]:10}{time:10.3f}{time / times['Surrogate']:13.2f}")
    print(f"Surrogate adds {times['Surrogate'] / times['bare onnxruntime'] - 1:.0%}\n")


def main() -> None:
    """Time each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--reference", type=Path, required=True, help="The authors' CNO repository."
    )
    parser.add_argument("models", nargs="+", help="Models with one input and one output channel.")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    with torch.no_grad():
        for model in arguments.models:
            compare(model, arguments.reference)


if __name__ == "__main__":
    main()
