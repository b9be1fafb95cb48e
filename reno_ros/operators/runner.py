"""Runs a graph with no checks."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles
from reno_ros.operators.graph import INPUT, PARAMETERS, open_session
from reno_ros.operators.signature import Signature


class Runner:
    """An onnxruntime session of an operator."""

    def __init__(self, model: onnx.ModelProto, signature: Signature) -> None:
        self.signature = signature
        self.session = open_session(model)
        self._outputs = [end.name for end in model.graph.output]

    def run(self, inputs: NDArray[Any], parameters: NDArray[Any]) -> Singles:
        """Answer a batch on the graph's own grid."""
        return self.run_all(inputs, parameters)[0]

    def run_all(self, inputs: NDArray[Any], parameters: NDArray[Any]) -> list[Singles]:
        """Return each of the graph's outputs."""
        try:
            return self.session.run(self._outputs, self.feed(inputs, parameters))
        except Exception as error:  # onnxruntime's errors have no base of their own.
            raise RenoError(f"the graph cannot run: {error!s:.300}") from error

    def feed(self, inputs: NDArray[Any], parameters: NDArray[Any]) -> dict[str, Singles]:
        """Name the graph's inputs."""
        feed = {INPUT: np.asarray(inputs, np.float32)}
        if self.signature.parameters:
            feed[PARAMETERS] = np.asarray(parameters, np.float32)
        return feed
