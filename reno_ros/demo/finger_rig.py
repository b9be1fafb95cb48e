"""The padded finger's graph, as the demo and the benchmarks watch it and direct it."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from reno_interfaces import msg
from reno_ros.control.reference import Reference
from reno_ros.demo import presses
from reno_ros.errors import RenoError
from reno_ros.nodes.launcher import PATIENCE, NodeLauncher
from reno_ros.nodes.subscriptions import LATCHED, QUEUE_DEPTH
from reno_ros.nodes.trajectory_message import trajectory_message
from reno_ros.switched.model.switched_model import SwitchedModel

# A reference starts this many seconds ahead, which leaves time to send it and to get there.
LEAD_SECONDS = 0.5
# The steps that a model must rest on before it is used, and the most excitations to get one.
LEAST_STEPS = 1200
MOST_EXCITATIONS = 3
# After an excitation, the seconds that the identifier has to finish its fit.
_FIT_SECONDS = 15.0
_LONGEST_EXCITATION = 60.0


def shipped_config() -> Path:
    """Return `config/hil.yaml`, from the checkout or from the installed package."""
    in_checkout = Path(__file__).resolve().parents[2] / "config" / "hil.yaml"
    if in_checkout.is_file():
        return in_checkout
    from ament_index_python import get_package_share_directory

    return Path(get_package_share_directory("reno_ros")) / "config" / "hil.yaml"


def micros(message: Any) -> int:
    """Return a message's stamp in microseconds, to which it survives the serial link."""
    return round(message.header.stamp.sec * 1e6 + message.header.stamp.nanosec * 1e-3)


class FingerRig:
    """`states` holds each sample by its stamp, with the wall time at which it was published."""

    def __init__(self, launcher: NodeLauncher, depth: int = QUEUE_DEPTH) -> None:
        self._launcher, node = launcher, launcher.node
        self.states: dict[int, tuple[JointState, float]] = {}
        self.model, self.statuses = msg.SwitchedModel(), [DiagnosticStatus(name="starting")]
        self.now = 0.0
        self._references = node.create_publisher(JointTrajectory, "controller/reference", 10)
        node.create_subscription(JointState, "joint_states", self._on_state, depth)
        node.create_subscription(msg.SwitchedModel, "identifier/model", self._on_model, LATCHED)
        node.create_subscription(DiagnosticArray, "controller/status", self._on_status, LATCHED)

    @property
    def contact_states(self) -> int:
        """How many the live model has."""
        return len({mode.contact for mode in self.model.modes if mode.active})

    def explore(self) -> SwitchedModel:
        """Tap the ball until the identifier has a model of contact, and freeze it."""
        launcher = self._launcher
        launcher.until(self._references.get_subscription_count, "the controller")
        launcher.insist(SetBool, "identifier/freeze", data=False)
        for _ in range(MOST_EXCITATIONS):
            launcher.insist(Trigger, "controller/excite")
            launcher.until(lambda: self.statuses[-1].name == "exciting", "the excitation")
            self._send(presses.taps(self.now, _LONGEST_EXCITATION))
            launcher.until(lambda: self.statuses[-1].name != "exciting", "the excitation's end")
            self._await_fit()
            launcher.insist(SetBool, "identifier/freeze", data=True)
            launcher.until(lambda: self.model.frozen, "the frozen model")
            if self._is_model_ready():
                return SwitchedModel.from_json(self.model.json)
            launcher.insist(SetBool, "identifier/freeze", data=False)
        raise RenoError(f"exploring gave no model of contact: see the logs in {launcher.folder}")

    def catch_up(self) -> None:
        """Read the samples that came while this process was busy, so that `now` is the robot's."""
        began = time.time()
        self._launcher.until(lambda: next(reversed(self.states.values()))[1] > began, "a sample")

    def start_presses(self, depth: float, count: int) -> Reference:
        """Enable the MPC, and send it the presses."""
        self._launcher.insist(SetBool, "controller/enable", data=True)
        self.catch_up()
        reference = presses.presses(self.now + LEAD_SECONDS, depth, count)
        self._send(reference)
        return reference

    def finish(self, reference: Reference) -> list[int]:
        """Wait for a reference's end, and return the stamps of the samples along it."""
        start, end = reference.times[[0, -1]]
        self._launcher.until(lambda: self.now > end, "the presses", PATIENCE + 10 * (end - start))
        return [stamp for stamp in self.states if start <= stamp * 1e-6 < end]

    def table(self, stamps: list[int]) -> np.ndarray:
        """Return these samples' positions, velocities and efforts, side by side."""
        states = (self.states[stamp][0] for stamp in stamps)
        return np.array([[*state.position, *state.velocity, *state.effort] for state in states])

    def _await_fit(self) -> None:
        late = time.monotonic() + _FIT_SECONDS
        self._launcher.until(lambda: self._is_model_ready() or time.monotonic() > late, "a model")

    def _is_model_ready(self) -> bool:
        model = self.model
        return model.fit_for_control and self.contact_states > 1 and model.samples >= LEAST_STEPS

    def _send(self, reference: Reference) -> None:
        self._references.publish(trajectory_message(reference))

    def _on_state(self, state: JointState, info: dict[str, Any]) -> None:
        self.states[micros(state)] = state, info["source_timestamp"] * 1e-9
        self.now = micros(state) * 1e-6

    def _on_model(self, model: msg.SwitchedModel) -> None:
        self.model = model

    def _on_status(self, message: DiagnosticArray) -> None:
        self.statuses += message.status
