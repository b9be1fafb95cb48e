"""From a trained network to its certified model file."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from reno_ros.errors import RenoError
from reno_ros.operators.certificate import OperatorCertificate
from reno_ros.operators.consistency import measure_consistency
from reno_ros.operators.fields import Reals
from reno_ros.operators.graph import OUTPUT, input_shapes, make_model, require_plain
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.probes import Probes
from reno_ros.operators.range_check import NO_LIMITS
from reno_ros.operators.scoring import relative_errors
from reno_ros.operators.signature import Signature
from reno_ros.operators.surrogate import Surrogate
from reno_ros.training.dataset import Samples
from reno_ros.training.tracing import Tape, Traced

PROBES = 4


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
    network: nn.Module, signature: Signature, held_out: Samples, **facts: Any
) -> ModelFile:
    """Export a network and measure its certificate. Raise a `RenoError` unless that holds.

    `facts` fills in the certificate's other fields.
    """
    graph, probes = traced_graph(network, signature), _probes(network, signature, held_out)
    certificate = OperatorCertificate(
        **asdict(measure_consistency(graph, signature, probes)), **facts
    )
    if faults := certificate.faults(signature):
        raise RenoError(f"the certificate does not hold: {'; '.join(faults)}")
    file = ModelFile(graph, signature, certificate, probes)
    surrogate = Surrogate(file, NO_LIMITS)
    answers = surrogate(held_out.inputs, held_out.parameters, resolution=held_out.outputs.shape[2:])
    errors = relative_errors(answers, held_out.outputs, signature)
    certificate = replace(
        certificate,
        held_out_median=float(np.median(errors)),
        held_out_worst=float(errors.max()),
        held_out_samples=len(held_out),
        weights=sum(weight.numel() for weight in network.parameters()),
    )
    return replace(file, certificate=certificate)


@torch.no_grad()
def _probes(network: nn.Module, signature: Signature, held_out: Samples) -> Probes:
    geometry, parameters = signature.geometry, held_out.parameters[:PROBES]
    inputs = geometry.input.analyse(held_out.inputs[:PROBES]).astype(np.float32)
    given: list[Reals] = [geometry.input.synthesise(inputs, geometry.grid), parameters]
    tensors = [torch.tensor(array, dtype=torch.float32) for array in given if array.size]
    outputs = geometry.output.analyse(network(*tensors).numpy())
    return Probes(inputs, parameters, outputs.astype(np.float32))
