"""Which entries of a state vector belong to which joint."""

from collections.abc import Sequence

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.signals.channels import Channels
from reno_ros.switched.model.switched_model import SwitchedModel


class Layout:
    """The controller's own state is the measured channels, followed by the rate of each.

    A model's state is a part of that. `joints` are all that have a position channel, and `motors`
    indexes the commanded ones among them. `positions`, `velocities` and `rates` index the state
    by joint, and a joint with no velocity channel has its rate for one. `reports` puts the input
    channels in the order of the `commanded` joints.
    """

    def __init__(self, channels: Channels, motors: Sequence[str]) -> None:
        self.channels, self.commanded = channels, tuple(motors)
        self.names = (*channels.state, *(f"rate({name})" for name in channels.state))
        stems = [n.removesuffix("/position") for n in channels.state if n.endswith("/position")]
        self.joints = tuple(stem.rpartition("/")[2] for stem in stems)
        for motor in motors:
            if self.joints.count(motor) != 1:
                raise RenoError(f"state must have one channel that ends in /{motor}/position")
        self.motors = [self.joints.index(motor) for motor in motors]
        self.positions = np.array([self.names.index(f"{stem}/position") for stem in stems])
        self.rates = self.positions + len(channels.state)
        self.velocities = np.array(
            [
                self.names.index(name) if (name := f"{stem}/velocity") in self.names else rate
                for stem, rate in zip(stems, self.rates, strict=True)
            ]
        )
        self.measured_velocities = self.velocities[self.velocities < len(channels.state)]
        self.reports = self.input_order("input", channels.input) if channels.input else []

    def columns(self, model: SwitchedModel) -> list[int]:
        """Return where the model's measured state lies in the controller's, or raise."""
        for name in model.predicted_names:
            if name not in self.names:
                raise RenoError(f"the model has the channel {name}, which state lacks")
        return [self.names.index(name) for name in model.predicted_names]

    def input_order(self, owner: str, inputs: Sequence[str]) -> list[int]:
        """Return each commanded joint's index among the inputs. Nameless ones go by their order."""
        motors = self.commanded
        named = [part for name in inputs for part in name.split("/") if part in self.joints]
        if len(inputs) != len(motors) or (named and sorted(named) != sorted(motors)):
            raise RenoError(
                f"{owner} has the inputs {', '.join(inputs)}, but joints is {', '.join(motors)}: "
                "there must be one for each joint"
            )
        return [named.index(motor) for motor in motors] if named else list(range(len(motors)))
