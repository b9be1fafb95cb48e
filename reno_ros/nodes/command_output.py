"""The way out for a controller's commands: their topic, its target, and the watchdog."""

import time

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState

from reno_ros.arrays import Floats
from reno_ros.control.supervisor import Supervisor
from reno_ros.nodes import commands
from reno_ros.nodes.commands import CommandFormat
from reno_ros.nodes.target_check import TargetCheck
from reno_ros.nodes.watchdog_process import WatchdogProcess


class CommandOutput:
    """Commands without names or stamps also go to `~/commands` with both, for the identifier."""

    def __init__(self, node: Node, form: CommandFormat, timeout: float) -> None:
        self._node, self._form = node, form
        self._publisher = node.create_publisher(form.message_type, commands.TOPIC, 1)
        is_named = form.command_type == "JointState"
        self._echo = None if is_named else node.create_publisher(JointState, "~/commands", 100)
        self.target = TargetCheck(node, self._publisher, form)
        self.watchdog = WatchdogProcess(self._publisher.topic_name, form, timeout)

    @property
    def fault(self) -> str:
        """Why the robot must not be driven through it, if so."""
        return self.target.fault if self.watchdog.is_alive else "the watchdog process has died"

    def send(self, command: Floats, supervisor: Supervisor, answered: float | None = None) -> None:
        """Publish a command, which answers the sample at that time if one is given."""
        order, period = self.target.order, supervisor.history.period
        self._publisher.publish(self._form.message(command[order], period, answered))
        safe, slew = supervisor.parting_command, supervisor.law.limits.slew
        self.watchdog.post(command[order], safe[order], slew[order], period)
        if self._echo:
            self._echo.publish(self._form.joint_state(command, answered))

    def say_idle(self) -> None:
        """Tell the identifier that the inputs are unknown. It answers nothing until it has them."""
        if self._echo:
            self._echo.publish(
                self._form.joint_state(np.full(len(self._form.joints), np.nan), None)
            )

    def let_go(self, supervisor: Supervisor) -> None:
        """Ramp to the safe command. A driver may keep the last one for ever."""
        history, safe = supervisor.history, supervisor.parting_command
        for command in commands.ramp(
            history.sent[-1], safe, supervisor.law.limits.slew * history.period
        ):
            time.sleep(history.period)
            self.send(command, supervisor)
        self.watchdog.disarm()

    def close(self) -> None:
        """Free the topics, and end the watchdog."""
        self.watchdog.close()
        self.target.close()
        for publisher in filter(None, (self._publisher, self._echo)):
            self._node.destroy_publisher(publisher)
