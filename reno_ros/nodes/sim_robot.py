"""The `sim_robot` node: a MuJoCo robot in real time, on topics or behind a pseudo-terminal."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool

from reno_interfaces.msg import Mode
from reno_ros.errors import RenoError
from reno_ros.link.faults import FaultyLine
from reno_ros.link.frames import TIME_WRAP, FrameParser, Kind, SerialFrame, encode
from reno_ros.link.lockstep import Lockstep
from reno_ros.link.terminal import PseudoTerminal
from reno_ros.link.watchdog import Watchdog
from reno_ros.nodes import commands
from reno_ros.nodes.managed import Health, ManagedNode, NodeSettings
from reno_ros.nodes.running import run
from reno_ros.nodes.services import serve
from reno_ros.nodes.sim_urdf import UrdfRobot, read_urdf
from reno_ros.nodes.subscriptions import QUEUE_DEPTH
from reno_ros.physics.padded_finger import PADDED_FINGER
from reno_ros.physics.plants import PLANTS
from reno_ros.physics.simulation import Reading, Simulation
from reno_ros.physics.urdf import OWN_ROBOTS, Scenario, own_urdf
from reno_ros.physics.urdf.scenario import EFFORTS, SURFACES
from reno_ros.settings import setting

ROBOTS = {**PLANTS, "padded_finger": PADDED_FINGER}
# After a longer stall, in seconds, a self-driven robot goes on from now instead of catching up.
_LONGEST_STALL = 0.25
_URDF_ONLY = ("tips", "surfaces", "hard", "effort", "pickup", "command_interface")
# A robot from a URDF has its own sensors and its own way to hold a pose.
_NOT_WITH_URDF = ("noise", "safe_stiffness", "safe_damping")


@dataclass(frozen=True)
class SimRobotSettings(NodeSettings):
    """The simulated robot's parameters."""

    plant: str = setting("finger", "Which robot to simulate.", choices=(*ROBOTS, *OWN_ROBOTS))
    urdf: str = setting("", "The path of an arm's or a quadruped's URDF, in place of plant.")
    tips: tuple[str, ...] = setting((), "An arm's tip link, or four feet. Empty guesses them.")
    surfaces: str = setting("table", "What an arm presses.", choices=SURFACES)
    hard: bool = setting(False, "An arm's surfaces or a quadruped's floor give by only tens of µm.")
    effort: str = setting(
        "command", "What an arm or a quadruped reports as effort.", choices=EFFORTS
    )
    pickup: float = setting(
        0.0, "The kilograms that an arm or a quadruped carries from 12 s to 28 s.", low=0
    )
    rate: float = setting(500.0, "Samples a second.", low=50, high=2000)
    seed: int = setting(0, "The seed of the sensor noise, the dither and the dropouts.", low=0)
    drive: str = setting(
        "self",
        "What moves it: its own controller, joint_commands, or a serial_bridge on port.",
        choices=("self", "topics", "serial"),
    )
    command_interface: str = setting(
        "effort", "What an arm's joint_commands hold.", choices=("effort", "position")
    )
    port: str = setting("", "With drive serial, the path that becomes its serial port.")
    command_timeout: float = setting(
        0.1, "With drive topics, the seconds that a command lasts.", low=1e-3, high=60
    )
    safe_stiffness: float = setting(0.4, "How it holds its pose while no command is alive.", low=0)
    safe_damping: float = setting(0.003, "Effort per velocity while no command is alive.", low=0)
    noise: float = setting(1.0, "The sensors' noise, in units of 1e-5 rad and 1e-3 rad/s.", low=0)
    delay: float = setting(0.0, "The seconds by which states come late.", low=0, high=10)
    dropouts: float = setting(0.0, "The share of states that are lost.", low=0, high=1)
    lockstep: float = setting(
        0.0,
        "Wait up to this many seconds for each command, and stamp with simulated time. "
        "0 is real time.",
        low=0,
        high=10,
    )


class SimRobotNode(ManagedNode[SimRobotSettings]):
    """Gives its joints' states, and the simulator's own contact state on `~/true_mode`.

    A command acts from the next sample on, and each state holds the efforts that act from then.
    An arm or a quadruped also gives `robot_description`, and its commands act one sample late.
    `~/true_force` has the force on an arm's tip.
    """

    def __init__(self) -> None:
        super().__init__("sim_robot", SimRobotSettings)
        self._timer: Any = None
        self._subscription: Any = None
        self._states: Any = None
        self._terminal: PseudoTerminal | None = None
        self._robot: UrdfRobot | None = None
        self._truths = self.create_publisher(Mode, "~/true_mode", QUEUE_DEPTH)
        serve(self, SetBool, "unplug", self._unplug)
        serve(self, SetBool, "freeze", self._freeze)

    def configure(self) -> None:
        settings, self._fault = self.settings, ""
        if settings.urdf or settings.plant in OWN_ROBOTS:
            self._robot = self._urdf_robot()
            self._joints, self._motors = self._robot.joints, tuple(self._robot.joints)
        else:
            self._refuse(_URDF_ONLY, "needs the plant arm or quadruped, or a urdf")
            plant = ROBOTS[settings.plant]
            self._simulation = Simulation(plant, settings.rate, settings.seed, settings.noise)
            self._joints, self._motors = self._simulation.joints, plant.motors
        delay = round(settings.delay * settings.rate)
        self._line = FaultyLine[Any](delay, settings.dropouts, settings.seed)
        self._watchdog, self._parser = Watchdog(len(self._motors)), FrameParser()
        self._period, self._due, self._counts = round(1e9 / settings.rate), 0, Counter(samples=0)
        self._is_frozen = self._is_unplugged = self._is_overdue = False
        self._lockstep, self._held = Lockstep(settings.lockstep), np.zeros(0)
        if settings.lockstep and (delay or settings.dropouts or settings.drive == "self"):
            raise RenoError("lockstep needs commands, and a line with no delay and no dropouts")
        if settings.drive == "serial":
            if not settings.port:
                raise RenoError("drive is serial, but port is empty")
            self._terminal = PseudoTerminal(settings.port)
        else:
            self._states = self.create_publisher(JointState, "joint_states", QUEUE_DEPTH)
        if settings.drive == "topics":
            self._subscription = self.create_subscription(
                JointState, commands.TOPIC, self._on_command, commands.NEWEST_ONLY
            )
        tick = self._catch_up if settings.drive == "self" else self._obey
        self._timer = self.create_timer(1 / settings.rate, tick)

    def cleanup(self) -> None:
        if self._timer:
            self.destroy_timer(self._timer)
        if self._subscription:
            self.destroy_subscription(self._subscription)
        if self._states:
            self.destroy_publisher(self._states)
        if self._terminal:
            self._terminal.close()
        if self._robot:
            self._robot.close()
        self._timer = self._subscription = self._states = self._terminal = self._robot = None

    def health(self) -> Health:
        name = self.settings.urdf or f"the {self.settings.plant}"
        tips = {"tips": ", ".join(self._robot.tips)} if self._robot else {}
        errors = [f"stopped: {self._fault}"] if self._fault else []
        return Health(f"simulating {name}", {**self._counts, **tips}, errors=errors)

    def _urdf_robot(self) -> UrdfRobot:
        settings = self.settings
        self._refuse(_NOT_WITH_URDF, "does not apply to an arm or a quadruped")
        if settings.urdf:
            self._refuse(("plant",), "cannot be given together with urdf")
        if settings.drive == "serial":
            raise RenoError("an arm or a quadruped has no serial port: use drive self or topics")
        urdf = read_urdf(settings.urdf) if settings.urdf else own_urdf(settings.plant)
        scenario = Scenario(
            rate=settings.rate,
            surfaces=settings.surfaces,
            hard=settings.hard,
            effort=settings.effort,
            pickup=settings.pickup,
        )
        is_servoed = settings.command_interface == "position"
        return UrdfRobot(self, urdf, settings.tips, scenario, settings.seed, is_servoed)

    def _refuse(self, names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if getattr(self.settings, name) != getattr(SimRobotSettings, name):
                raise RenoError(f"{name} {reason}")

    def _catch_up(self) -> None:
        now = self.get_clock().now().nanoseconds
        if abs(now - self._due) > _LONGEST_STALL * 1e9:
            self._due = now
        while self.is_active and not self._fault and self._due <= now:
            self._sample((self._robot or self._simulation).step)
            self._due += self._period

    def _obey(self) -> None:
        """Take one step. Catching up after a stall would leave a controller no time to answer."""
        if self._fault or not self.is_active:
            return
        self._read_port(0.0)
        while self._terminal and (wait := self._lockstep.seconds_to_wait()):
            self._read_port(wait)
        self._is_overdue = bool(self._lockstep.seconds_to_wait())
        if self._is_overdue:
            return
        last = self._due
        if self.settings.lockstep:
            self._due += self._period
        else:
            left = self._timer.time_until_next_call() % self._period
            self._due = self.get_clock().now().nanoseconds + left - self._period
        command = self._watchdog.in_force(self._micros)[0]
        if self._robot:
            # A real arm moves on through the samples that this process was too late to send.
            periods = round((self._due - last) / self._period)
            periods = periods if 0 < self._due - last < _LONGEST_STALL * 1e9 else 1
            self._sample(partial(self._robot.obey, np.array(command) if command else None, periods))
            return
        simulation = self._simulation
        positions, velocities = simulation.sense()
        if command or not self._held.size:
            self._held = positions
        if command:
            efforts = np.array(command)
        else:
            spring = self.settings.safe_stiffness * (self._held - positions)
            efforts = (spring - self.settings.safe_damping * velocities)[simulation.motors]
        self._send(Reading(positions, velocities, efforts, simulation.contact))
        simulation.apply(efforts)

    def _sample(self, step: Callable[[], Reading]) -> None:
        """A robot that fell or diverged stops, and the node stays up to say so."""
        try:
            self._send(step())
        except RenoError as error:
            self._fault = str(error)

    @property
    def _micros(self) -> int:
        return self._due // 1000 % TIME_WRAP

    def _on_command(self, command: JointState) -> None:
        if self._is_unplugged:
            return
        if self.settings.command_interface == "position":
            command.effort = command.position
        try:
            efforts = commands.efforts_of(command, self._motors)
        except RenoError:
            self._counts["commands refused"] += 1
            return
        stamp = Time.from_msg(command.header.stamp).nanoseconds
        # Half a microsecond undoes what a stamp loses on its way through a float.
        answered = min(stamp + 500 if stamp else self._due, self._due)
        lifetime = round(1e6 * self.settings.command_timeout)
        self._take(SerialFrame(Kind.COMMAND, 0, answered // 1000 % TIME_WRAP, lifetime, efforts))
        if self._is_overdue:
            self._obey()

    def _read_port(self, timeout: float) -> None:
        for frame in self._parser.feed(self._terminal.read(timeout)) if self._terminal else ():
            self._take(frame)

    def _take(self, command: SerialFrame) -> None:
        self._watchdog.offer(command, self._micros)
        self._lockstep.heard(command.time)

    def _send(self, reading: Reading) -> None:
        robot, stamp, efforts = self._robot, Time(nanoseconds=self._due).to_msg(), reading.efforts
        if not robot:
            efforts = np.zeros(len(self._joints))
            efforts[self._simulation.motors] = reading.efforts
        positions, velocities = reading.positions.tolist(), reading.velocities.tolist()
        state: Any
        if self._states:
            state = JointState(
                name=self._joints,
                position=positions,
                velocity=velocities,
                effort=efforts.tolist(),
            )
            state.header.stamp = stamp
        else:
            age = self._watchdog.in_force(self._micros)[1]
            values = (*positions, *velocities, *efforts)
            state = encode(
                SerialFrame(Kind.STATE, self._counts["samples"], self._micros, age, values)
            )
        state, imu = self._line.tick((state, robot and robot.imu_message(stamp))) or (None, None)
        if state is not None and not (self._is_frozen or self._is_unplugged):
            if robot and imu:
                robot.publish_imu(imu)
            (self._terminal.write if self._terminal else self._states.publish)(state)
            self._lockstep.sampled(self._micros)
        truth = Mode(mode=reading.contact, contact=reading.contact, valid=True, probability=1.0)
        truth.header.stamp = stamp
        self._truths.publish(truth)
        if robot:
            robot.publish_force(stamp)
        self._counts["samples"] += 1

    def _unplug(self, request: SetBool.Request) -> str:
        if request.data and self._terminal:
            self._terminal.close()
            self._terminal = None
        elif not (request.data or self._terminal) and self.settings.drive == "serial":
            self._terminal = PseudoTerminal(self.settings.port)
        self._is_unplugged = request.data
        return "the cable is out" if request.data else "the cable is in"

    def _freeze(self, request: SetBool.Request) -> str:
        self._is_frozen = request.data
        return "no states are sent" if request.data else "states are sent"


def main() -> None:
    """Run the node."""
    run(SimRobotNode)


if __name__ == "__main__":
    main()
