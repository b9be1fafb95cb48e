"""The `controller` node: a switched MPC on the identifier's live model."""

import time
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from reno_ros.control.arm.settings import ForceSettings
from reno_ros.control.compilation import compile_control
from reno_ros.control.supervisor import Phase, Supervisor
from reno_ros.control.switched_law import SwitchedLaw
from reno_ros.errors import RenoError
from reno_ros.nodes import commands
from reno_ros.nodes.arm_topics import ArmTopics
from reno_ros.nodes.command_output import CommandOutput
from reno_ros.nodes.feed import Feed
from reno_ros.nodes.managed import Health, ManagedNode, NodeSettings, priority_setting
from reno_ros.nodes.model_client import ModelClient
from reno_ros.nodes.paced_model_client import PacedModelClient
from reno_ros.nodes.running import run
from reno_ros.nodes.services import serve
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.nodes.trajectory_message import reference_of
from reno_ros.settings import setting
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels, split_patterns
from reno_ros.switched.model.switched_model import SwitchedModel

# Seconds between looks at the graph while no samples come and nothing is being sent.
_POLL_PERIOD = 0.1
# The watch begins when a sample is this many periods overdue. Until then it costs no wake-up.
_OVERDUE = 1.5


@dataclass(frozen=True)
class ControllerSettings(NodeSettings, ForceSettings):
    """The controller node's parameters."""

    state: tuple[str, ...] = setting(
        ("joint_states/*/position", "joint_states/*/velocity"),
        "The state channels, named as the identifier's are.",
    )
    input: tuple[str, ...] = setting(
        (), "The channels in which the robot reports the commands that it applied, if it does."
    )
    # Below the 50 of ros2_control's own loop.
    priority: int = priority_setting(40)
    identifier: str = setting("identifier", "The node whose model and answers are used.")
    command_type: str = setting(
        "JointState",
        "The type of joint_commands. ros2_control's forward controllers take Float64MultiArray, "
        "and its joint_trajectory_controller takes JointTrajectory.",
        choices=tuple(commands.TYPES),
    )


class ControllerNode(ManagedNode[ControllerSettings]):
    """Answers each sample with a command, once `~/enable` or `~/excite` has been called."""

    def __init__(self) -> None:
        super().__init__("controller", ControllerSettings)
        self._supervisor: Supervisor | None = None
        self._feed: Feed | None = None
        self._client: ModelClient | None = None
        self._timer: Any = None
        self._checker: Any = None
        self._output: CommandOutput | None = None
        self._arm: ArmTopics | None = None
        self._status = self.create_publisher(DiagnosticArray, "~/status", LATCHED)
        self.create_subscription(JointTrajectory, "~/reference", self._on_reference, 10)
        serve(self, SetBool, "enable", self._enable)
        serve(self, Trigger, "excite", self._excite)

    def configure(self) -> None:
        settings = self.settings
        settings.check()
        form = commands.CommandFormat(
            settings.command_type, settings.command_interface, settings.joints
        )
        self._output = CommandOutput(self, form, settings.state_timeout)
        compile_control()
        self._output.watchdog.await_start(settings.priority)
        self._shown: tuple[Phase, str] | None = None
        self._refusal = ""
        state, applied = (split_patterns(",".join(p)) for p in (settings.state, settings.input))
        client = PacedModelClient if settings.force else ModelClient
        self._client = client(self, settings.identifier, on_model=self._on_model)
        if settings.force:
            self._arm = ArmTopics(self, self._current)
            applied = applied or tuple(f"joint_states/{joint}/effort" for joint in settings.joints)
        self._feed = Feed(self, state, applied, self._use, self._on_sample)
        self._timer = self.create_steady_timer(_POLL_PERIOD, self._watch)
        self._checker = self.create_steady_timer(_POLL_PERIOD, self._check_output)

    def _let_go(self) -> None:
        supervisor = self._supervisor
        if supervisor and self._output and supervisor.phase is not Phase.IDLE:
            self._output.let_go(supervisor)
            self._use(supervisor.layout.channels)
            self._show()

    def on_deactivate(self, state: Any) -> Any:
        self._let_go()
        return super().on_deactivate(state)

    def cleanup(self) -> None:
        self._let_go()
        for timer in filter(None, (self._timer, self._checker)):
            self.destroy_timer(timer)
        if self._output:
            self._output.close()
        if self._feed:
            self._feed.subscriptions.close()
        if self._client:
            self._client.close()
        if self._arm:
            self._arm.close()
        self._timer = self._checker = self._arm = None
        self._output = self._feed = self._client = self._supervisor = None

    def health(self) -> Health:
        assert self._feed is not None and self._output is not None
        # A look at the graph takes long enough to cost a deadline.
        if not (self._supervisor and self._supervisor.phase is Phase.TRACKING):
            self._feed.subscriptions.refresh()
        health = Health("waiting for the state", warnings=self._feed.problems())
        health.warnings += filter(None, [self._refusal, self._arm.refusal if self._arm else ""])
        health.errors += filter(None, [self._output.fault])
        if supervisor := self._supervisor:
            health.summary = f"{supervisor.phase.value}: {supervisor.reason}"
            health.values = {"phase": supervisor.phase.value, **supervisor.counts}
            if isinstance(supervisor.law, SwitchedLaw):
                health.values["bandwidth, Hz"] = f"{supervisor.law.bandwidth:.3g}"
            health.errors += [health.summary] * supervisor.is_fault
        return health

    def _use(self, channels: Channels) -> None:
        assert self._client is not None
        self._supervisor = Supervisor(self.settings, channels)
        self._supervisor.offer(self._client.now().model)

    def _current(self) -> Supervisor:
        """Return the supervisor, told of the identifier's last answers."""
        assert self._feed is not None and self._client is not None
        if self._supervisor is None:
            raise RenoError(f"there is no state: {'; '.join(self._feed.problems())}")
        self._supervisor.vouched = self._client.last_valid
        # This is no later than `vouched` unless the newest answer is invalid.
        self._supervisor.doubted = time.monotonic() - self._client.now().age
        return self._supervisor

    def _on_model(self, model: SwitchedModel | None) -> None:
        if self._supervisor:
            self._supervisor.offer(model)
            self._show()

    def _on_sample(self, sample: Sample, message: Any, age: float) -> None:
        if not (self.is_active and self._output):
            return
        supervisor = self._current()
        if (command := supervisor.step(sample, age)) is not None:
            self._output.send(command, supervisor, sample.time)
            self._watch_after(_OVERDUE * supervisor.history.period)
        self._show()
        if isinstance(self._client, PacedModelClient):
            self._client.advance()

    def _watch(self) -> None:
        assert self._feed is not None and self._output is not None
        self._output.watchdog.beat()
        if not self._feed.is_flowing:
            self._feed.subscriptions.refresh()
        if self.is_active and self._supervisor:
            supervisor = self._current()
            if (command := supervisor.watch()) is not None:
                self._output.send(command, supervisor)
            is_idle = supervisor.phase is Phase.IDLE
            self._watch_after(_POLL_PERIOD if is_idle else supervisor.history.period)
            self._show()

    def _watch_after(self, seconds: float) -> None:
        self._timer.timer_period_ns = round(seconds * 1e9)
        self._timer.reset()

    def _check_output(self) -> None:
        assert self._output is not None
        supervisor = self._supervisor
        self._output.target.refresh(
            is_hurried=bool(supervisor and supervisor.phase is not Phase.IDLE)
        )
        if supervisor and supervisor.phase is Phase.IDLE:
            self._output.say_idle()
        if supervisor and (fault := self._output.fault):
            supervisor.fall_back(fault)

    def _ready(self) -> Supervisor:
        """Return the supervisor, or raise if its commands could go astray."""
        assert self._output is not None
        supervisor = self._current()
        self._check_output()
        if doubt := self._output.fault or self._output.target.doubt:
            raise RenoError(doubt)
        return supervisor

    def _show(self) -> None:
        """Publish the phase and its reason at once, when they change."""
        supervisor = self._supervisor
        if supervisor and self._arm:
            self._arm.show(supervisor)
        if supervisor is None or self._shown == (supervisor.phase, supervisor.reason):
            return
        self._shown = supervisor.phase, supervisor.reason
        level = DiagnosticStatus.ERROR if supervisor.is_fault else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=level, name=supervisor.phase.value, message=supervisor.reason
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._status.publish(message)
        self.get_logger().info(f"{status.name}: {status.message}")

    def _on_reference(self, message: JointTrajectory) -> None:
        try:
            self.require_active()
            supervisor = self._current()
            if self._arm:
                self._arm.require_holding()
            supervisor.follow(reference_of(message, supervisor.history.time))
            self._refusal = ""
        except RenoError as error:
            self._refusal = f"the last reference was refused: {error}"

    def _enable(self, request: SetBool.Request) -> str:
        supervisor = self._ready() if request.data else self._current()
        (supervisor.enable if request.data else supervisor.disable)()
        return self._began(supervisor)

    def _excite(self, request: Trigger.Request) -> str:
        supervisor = self._ready()
        supervisor.excite()
        return self._began(supervisor)

    def _began(self, supervisor: Supervisor) -> str:
        assert self._feed is not None
        if supervisor.phase is not Phase.IDLE:
            # A joint that appears later must not replace the supervisor of a moving robot.
            self._feed.pin(supervisor.layout.channels)
        self._watch()
        return supervisor.phase.value


def main() -> None:
    """Run the node."""
    run(ControllerNode)


if __name__ == "__main__":
    main()
