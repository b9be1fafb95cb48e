"""`reno import FOREIGN.onnx --data DATA.npz --out MODEL.onnx`."""

import argparse

from reno_ros.cli.train import add_array_names, by_role
from reno_ros.cli.verb import Outcome, add_settings, read_settings
from reno_ros.files import refuse_overwrite
from reno_ros.operators.verification import as_data, as_text
from reno_ros.training.dataset import Samples
from reno_ros.training.importing import import_network
from reno_ros.training.layouts import channels_first
from reno_ros.training.settings import Description


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument(
        "network", metavar="FOREIGN.onnx", help="One file, from a field to a field."
    )
    parser.add_argument(
        "--data",
        required=True,
        metavar="DATA.npz",
        help="Samples that it was not trained on, scaled as it takes them. As for `reno train`.",
    )
    parser.add_argument("--out", required=True, metavar="MODEL.onnx", help="The model.")
    add_array_names(parser)
    add_settings(parser, Description)


def run(arguments: argparse.Namespace) -> Outcome:
    """Wrap, measure and write a model."""
    description = read_settings(arguments, Description)
    refuse_overwrite(arguments.out, arguments.network, arguments.data)
    arrays = by_role(arguments.data, arguments.arrays)
    is_stepped = "trajectories" in arrays
    for name in arrays.keys() - {"parameters"}:
        arrays[name] = channels_first(arrays[name], name, description.layout, 1 + is_stepped)
    samples = Samples.of_runs(**arrays) if is_stepped else Samples.checked(**arrays)
    file = import_network(arguments.network, samples, arguments.out, description)
    return Outcome(
        {"model": arguments.out, **as_data(file.certificate, file.signature)},
        f"Wrote {arguments.out}.\n{as_text(file.certificate, file.signature)}",
    )
