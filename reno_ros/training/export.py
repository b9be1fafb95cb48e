"""From a trained network to its certified model file."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from reno_ros.errors import RenoError
from reno_ros.operators.certificate import OperatorCertificate
from reno_ros.operators.consistency import measure_consistency
from reno_ros.operators.fields import Singles
from reno_ros.operators.graph import OUTPUT, input_shapes, make_model, require_plain
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.probes import Probes
from reno_ros.operators.signature import Signature
from reno_ros.training.assessment import assessed
from reno_ros.training.dataset import Samples
from reno_ros.training.estimate import with_estimate
from reno_ros.training.made_up import made_up
from reno_ros.training.tracing import Tape, Traced

PROBES = 4


class Uncertified(RenoError):
    """The network's consistency is not within its limits."""


@torch.no_grad()
def traced_graph(network: nn.Module, signature: Signature) -> onnx.ModelProto:
    """Return the network's graph, with a dynamic batch."""
    shapes, tape = input_shapes(signature), Tape()
    network(*(Traced(tape, name, torch.zeros(1, *shape)) for name, shape in shapes.items()))
    tape.nodes[-1].output[0] = OUTPUT
    model = make_model(tape.nodes, tape.constants, shapes, {OUTPUT: signature.output_shape})
    require_plain(model)
    return model


def certified(
    network: nn.Module, signature: Signature, kept: Samples, held_out: Samples, **facts: Any
) -> ModelFile:
    """Export a network and measure its certificate. Raise `Uncertified` unless that holds.

    `facts` fills in the certificate's other fields.
    """

    @torch.no_grad()
    def answer(*given: Singles) -> Singles:
        return network(*(torch.tensor(array) for array in given if array.size)).numpy()

    weights = sum(weight.numel() for weight in network.parameters())
    graph = traced_graph(network, signature)
    return certified_graph(graph, answer, signature, kept, held_out, weights=weights, **facts)


def certified_graph(
    graph: onnx.ModelProto,
    answer: Callable[[Singles, Singles], Singles],
    signature: Signature,
    kept: Samples,
    held_out: Samples,
    **facts: Any,
) -> ModelFile:
    """As `certified`, for a graph, and a function that gives the answers that it should give.

    Consistency is measured on held-out and made-up inputs. The file keeps only the made-up ones.
    """
    geometry, real = signature.geometry, held_out[:: max(len(held_out) // PROBES, 1)][:PROBES]
    invented, scalars = made_up(kept.inputs, signature, PROBES)
    inputs = np.concatenate([invented, geometry.input.analyse(real.inputs)], dtype=np.float32)
    parameters = np.concatenate([scalars, real.parameters])
    fields = geometry.input.synthesise(inputs, geometry.grid).astype(np.float32)
    outputs = geometry.output.analyse(answer(fields, parameters)).astype(np.float32)
    consistency = measure_consistency(graph, signature, Probes(inputs, parameters, outputs))
    certificate = OperatorCertificate(
        **asdict(consistency), **facts, centred=True, training_samples=len(kept)
    )
    if faults := certificate.faults(signature):
        raise Uncertified(f"the certificate does not hold: {'; '.join(faults)}")
    graph, limit = with_estimate(graph, signature, kept, held_out)
    probes = Probes(invented, scalars, outputs[:PROBES])
    file = ModelFile(graph, signature, replace(certificate, error_limit=limit), probes)
    return replace(file, certificate=assessed(file, kept, held_out))
