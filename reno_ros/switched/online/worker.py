"""Runs a `Learner` in a process of its own, so that a refit never delays an answer.

A request is two frames: JSON, and a table of steps as raw float64. A reply is one frame of JSON.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from reno_ros.errors import RenoError
from reno_ros.signals.channels import Channels
from reno_ros.signals.steps import Steps
from reno_ros.switched.model.file import model_json
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.settings import OnlineSettings

if TYPE_CHECKING:
    from reno_ros.switched.online.body_learner import BodyLearner
    from reno_ros.switched.online.learner import Learner

# Behind the controller, but not so far that a busy robot never gets a model.
_NICENESS = 3


class Reply(NamedTuple):
    """A learner's reply: a model if it changed, its counts, and why it could not learn."""

    model: SwitchedModel | None
    counts: dict[str, int]
    fault: str = ""


class Worker:
    """The caller's side. It takes one request at a time, and no call waits for the process.

    `ready` is done once the process has compiled its kernels.
    """

    def __init__(self) -> None:
        self._start: dict[str, Any] | None = None
        self._connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        self._courier = ThreadPoolExecutor(1)
        self.ready = self._courier.submit(self._connection.recv_bytes)

    def restart(
        self,
        channels: Channels,
        settings: OnlineSettings,
        model: SwitchedModel | None,
        layout: dict[str, Any] | None,
    ) -> None:
        """Make the next request start a new learner, as `new_learner` makes it."""
        self._start = {
            **asdict(channels),
            "settings": asdict(settings),
            "model": model and model_json(model),
            "layout": layout,
        }

    def learn(self, steps: Steps, named: Collection[int]) -> "Future[Reply]":
        """Send steps. The future raises `OSError` or `EOFError` if the process dies."""
        request, self._start = {"start": self._start, "named": list(named)}, None
        return self._courier.submit(self._exchange, json.dumps(request), steps.table.tobytes())

    def close(self) -> None:
        """End the process."""
        self.process.kill()
        self.process.wait()
        self._courier.shutdown()
        self._connection.close()

    def _exchange(self, request: str, table: bytes) -> Reply:
        self._connection.send_bytes(request.encode())
        self._connection.send_bytes(table)
        reply = json.loads(self._connection.recv_bytes())
        return Reply(
            reply["model"] and SwitchedModel.from_json(reply["model"]),
            reply["counts"],
            reply["fault"],
        )


def new_learner(
    channels: Channels,
    settings: OnlineSettings,
    model: SwitchedModel | None,
    layout: dict[str, Any] | None,
) -> "Learner | BodyLearner":
    """Return a learner that goes on from a model, or from nothing. `layout` is as in a file."""
    if layout:
        from reno_ros.body.file import read_layout
        from reno_ros.switched.online.body_learner import BodyLearner

        return BodyLearner(read_layout(layout, channels), settings, model)
    from reno_ros.switched.online.learner import Learner

    return Learner(channels, settings, model)


def reply_of(learner: "Learner | BodyLearner", steps: Steps, named: Collection[int]) -> Reply:
    """Give a learner steps. If it cannot learn from them, later ones may do."""
    try:
        return Reply(learner.learn(steps, named), learner.counts)
    except RenoError as error:
        return Reply(None, learner.counts, str(error))


def _serve(connection: Connection) -> None:
    from reno_ros.switched.warm_up import warm_up

    warm_up()
    connection.send_bytes(b"ready")
    while True:
        request, table = json.loads(connection.recv_bytes()), connection.recv_bytes()
        if start := request["start"]:
            channels = Channels(tuple(start["state"]), tuple(start["input"]))
            stored = start["model"] and SwitchedModel.from_json(start["model"])
            learner = new_learner(
                channels, OnlineSettings(**start["settings"]), stored, start["layout"]
            )
        steps = Steps.empty(len(channels.state), len(channels.input))
        steps = Steps(np.frombuffer(table).reshape(-1, steps.table.shape[1]), steps.states)
        model, counts, fault = reply_of(learner, steps, request["named"])
        reply = {"model": model and model_json(model), "counts": counts, "fault": fault}
        connection.send_bytes(json.dumps(reply).encode())


if __name__ == "__main__":
    # Ctrl-C goes to the whole process group. This process ends when its parent closes the pipe.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(_NICENESS)
    threadpool_limits(1)
    try:
        _serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        sys.exit()
