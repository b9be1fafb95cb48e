"""From a trained network to its certified model file."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from reno_ros.errors import RenoError
from reno_ros.operators.certificate import Certificate
from reno_ros.operators.consistency import measure_consistency
from reno_ros.operators.fields import Singles
from reno_ros.operators.graph import OUTPUT, input_shapes, make_model, require_plain
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.probes import Probes
from reno_ros.operators.scoring import relative_errors
from reno_ros.operators.screen import Limits
from reno_ros.operators.signature import LARGEST, Signature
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
    certificate = Certificate(**asdict(measure_consistency(graph, signature, probes)), **facts)
    if faults := certificate.faults(signature):
        advice = "; try more oversampling" if certificate.aliasing > certificate.export * 10 else ""
        raise RenoError(f"the certificate does not hold: {'; '.join(faults)}{advice}")
    file = ModelFile(graph, signature, certificate, probes)
    errors = relative_errors(unchecked_answers(file, held_out), held_out.outputs, signature)
    certificate = replace(
        certificate,
        held_out_median=float(np.median(errors)),
        held_out_worst=float(errors.max()),
        held_out_samples=len(held_out),
        weights=sum(weight.numel() for weight in network.parameters()),
    )
    return replace(file, certificate=certificate)


def unchecked_answers(file: ModelFile, samples: Samples) -> Singles:
    """Answer every sample, so that one just outside the training range still counts in a score."""
    surrogate = Surrogate(file, Limits(range_margin=LARGEST, max_input_loss=LARGEST))
    return surrogate(samples.inputs, samples.parameters, resolution=samples.outputs.shape[2:])


@torch.no_grad()
def _probes(network: nn.Module, signature: Signature, held_out: Samples) -> Probes:
    geometry, parameters = signature.geometry, held_out.parameters[:PROBES]
    inputs = geometry.input.analyse(held_out.inputs[:PROBES]).astype(np.float32)
    given = [geometry.input.synthesise(inputs, geometry.grid), parameters]
    tensors = [torch.tensor(array, dtype=torch.float32) for array in given if array.size]
    outputs = geometry.output.analyse(network(*tensors).numpy())
    return Probes(inputs, parameters, outputs.astype(np.float32))
