"""From someone else's ONNX network and some of its data, to a model that can be served."""

import math
from dataclasses import asdict, replace

import numpy as np
import onnx

from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.operators.certificate import OperatorCertificate
from reno_ros.operators.consistency import measure_imported
from reno_ros.operators.fields import chunks
from reno_ros.operators.foreign import ForeignRunner
from reno_ros.operators.frames import Frame, Shape
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.probes import Probes
from reno_ros.operators.signature import LARGEST, Geometry, Signature
from reno_ros.operators.wrapping import read_foreign, wrapped
from reno_ros.training.assessment import assessed
from reno_ros.training.dataset import Samples, signature_of
from reno_ros.training.made_up import made_up
from reno_ros.training.settings import Description

PROBES = 4
# So many samples show the range of the network's own answers.
_RANGE_SAMPLES = 200


def import_network(
    network: PathLike, samples: Samples, out: PathLike, description: Description
) -> ModelFile:
    """Wrap a network in our resampling, measure it on samples, and write it to `out`."""
    signature = signature_of(samples, description)
    try:
        counts = len(signature.outputs), len(signature.parameters)
        graph, grid = wrapped(read_foreign(network), samples.inputs.shape[1:], *counts)
        signature = replace(signature, geometry=_filling(signature.geometry, grid))
        file = _measured(graph, signature, samples)
    except RenoError as error:
        raise RenoError(f"cannot import {network}: {error}") from None
    file.write(out)
    return file


def _measured(graph: onnx.ModelProto, signature: Signature, samples: Samples) -> ModelFile:
    geometry, runner = signature.geometry, ForeignRunner(graph, signature)
    some = samples[:: math.ceil(len(samples) / _RANGE_SAMPLES)].on_grid(geometry)
    invented, scalars = made_up(next(chunks(some.inputs)), signature, PROBES)
    answers = runner.run(some.inputs, some.parameters)
    recorded = runner.run(geometry.input.synthesise(invented, geometry.grid), scalars)
    if not all((np.abs(each) < LARGEST).all() for each in (answers, recorded)):
        raise RenoError("its answers to these data, or to others like them, are not finite")
    outputs = tuple(
        replace(channel, low=min(channel.low, own.min()), high=max(channel.high, own.max()))
        for channel, own in zip(signature.outputs, answers.swapaxes(0, 1), strict=True)
    )
    signature = replace(signature, outputs=outputs)
    probes = Probes(invented, scalars, geometry.output.analyse(recorded).astype(np.float32))
    constants = (each for each in graph.graph.initializer if each.data_type != each.INT64)
    certificate = OperatorCertificate(
        **asdict(measure_imported(graph, signature, probes)),
        imported=True,
        centred=True,
        weights=sum(math.prod(each.dims) for each in constants),
    )
    file = ModelFile(graph, signature, certificate, probes)
    # A linear model would be scored on the very samples that it was fitted to.
    return replace(file, certificate=replace(assessed(file, samples, samples), linear_error=0))


def _filling(geometry: Geometry, grid: Shape) -> Geometry:
    """Return the geometry whose bands pass through every sample of the network's grid."""
    axes = [replace(axis, nyquist=True) for axis in geometry.axes]
    modes = Frame.of_grid(axes, grid).modes
    return replace(geometry, grid=grid, input_modes=modes, output_modes=modes, nyquist=True)
