"""Which of a stream's channels are the URDF's joints and its IMU."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reno_ros.body.description import RobotDescription
from reno_ros.body.limbs import gripper_joints
from reno_ros.body.robot import Robot
from reno_ros.errors import RenoError
from reno_ros.signals.channels import Channels, Patterns, matches, select

_FIELDS = ("position", "velocity", "effort")
_SHORT_FIELDS = ("position|pos|q", "velocity|vel|dq", "effort|torque|tau|tau[_ ]j|current")
_IMU_FIELDS = [
    f"{vector}[/._]{axis}$"
    for vector in ("angular_velocity", "linear_acceleration")
    for axis in "xyz"
]


@dataclass(frozen=True, eq=False)
class BodyLayout:
    """The state is the positions of the robot's joints, then any velocities.

    The input is any efforts, then any IMU's angular velocity and linear acceleration.
    """

    robot: Robot
    channels: Channels
    has_efforts: bool
    notes: tuple[str, ...] = ()

    @property
    def has_velocities(self) -> bool:
        """Whether the stream reports the joints' velocities."""
        return len(self.channels.state) > len(self.robot.joints)

    @property
    def has_imu(self) -> bool:
        """Whether the input ends with an IMU."""
        return len(self.channels.input) > self.has_efforts * len(self.robot.joints)


def find_layout(
    description: RobotDescription,
    names: Collection[str],
    tips: Sequence[str] = (),
    base: str = "auto",
    state: Patterns = (),
    input: Patterns = (),
) -> BodyLayout:
    """Match the channels `names` to the joints. `state` and `input` narrow the choice."""
    states, inputs = select(state, names), select(input, names)
    inputs = tuple(name for name in inputs if not re.search("angular_vel|linear_acc", name))
    pools = states or names, states or names, inputs or names
    found = [_by_name(description, p, f) for p, f in zip(pools, _SHORT_FIELDS, strict=True)]
    notes = []
    if found[0]:
        found[2] = found[2] or _in_order(list(found[0]), inputs)
        if inputs and not found[2]:
            raise RenoError(
                f"input must be one effort for each of {', '.join(found[0])}, in that order"
            )
    else:
        found = _by_order(description, names, states, inputs)
        joints, columns = list(found[0]), list(found[0].values())
        notes.append(f"{columns[0]} to {columns[-1]} are taken as {joints[0]} to {joints[-1]}")
    robot = Robot(description, found[0], tips, base)
    if not tips and found[2] and not set(robot.joints) <= found[2].keys():
        # A limb that reports no effort is left out, if another does report it.
        felt = [
            limb.tip
            for limb in robot.limbs
            if all(robot.joints[joint] in found[2] for joint in limb.joints)
        ]
        if felt and len(felt) < len(robot.tips):
            notes += [
                f"{tip} is left out: it has no efforts" for tip in robot.tips if tip not in felt
            ]
            robot = Robot(description, found[0], felt, base)
    notes += _mismatches(robot, pools[0])
    positions, velocities, efforts = (
        tuple(each[joint] for joint in robot.joints) if set(robot.joints) <= each.keys() else ()
        for each in found
    )
    if not efforts:
        require_legs(robot, [joint for joint in robot.joints if joint not in found[2]])
    imu = _imu(names) if robot.is_floating else ()
    return BodyLayout(
        robot, Channels(positions + velocities, efforts + imu), bool(efforts), (*notes,)
    )


def require_legs(robot: Robot, effortless: Sequence[str]) -> None:
    """Raise unless contact can be told without efforts, by comparing feet."""
    if len(robot.limbs) < 2 or not all(limb.is_leg for limb in robot.limbs):
        raise RenoError(
            f"no effort is reported for {', '.join(effortless)}, and only legs can do without. "
            "Name the torques, currents or commands with input, or give state and no URDF"
        )


def _by_name(description: RobotDescription, names: Collection[str], field: str) -> dict[str, str]:
    """Find `/joint_states/JOINT/position`, or spellings such as `JOINT_pos` and `q.JOINT`."""
    found = {}
    ranked = sorted(names, key=lambda name: ("joint_states" not in name, len(name), name))
    for joint in description.driven:
        word = re.escape(joint).replace("_", "[_ ]")
        pattern = re.compile(
            rf"(^|[/.])({word}[/._ ]({field})|({field})[/._ ]{word})$", re.IGNORECASE
        )
        if name := next(filter(pattern.search, ranked), None):
            found[joint] = name
    return found


def _by_order(
    description: RobotDescription,
    names: Collection[str],
    states: Sequence[str],
    inputs: Sequence[str],
) -> list[dict[str, str]]:
    """Take numbered columns, such as q0 to q6, as the joints in the URDF's order."""
    grippers = gripper_joints(description)
    joints = [joint for joint in description.driven if joint not in grippers]
    patterns = (re.compile(rf"({short})[_ \[]?\d+\]?", re.IGNORECASE) for short in _SHORT_FIELDS)
    numbered = [list(filter(pattern.fullmatch, matches("*", names))) for pattern in patterns]
    count = len(joints)
    columns = (states[:count], states[count:]) if states else numbered[:2]
    found = [_in_order(joints, each) for each in (*columns, inputs or numbered[2])]
    if not found[0] or len(states) not in (0, count, 2 * count) or (inputs and not found[2]):
        strangers = _strangers(description, states or names)
        cause = f"it lacks {', '.join(strangers[:8])}" if strangers else "no channel names them"
        raise RenoError(
            f"the URDF has the joints {', '.join(joints) or '(none)'}, but {cause}. For channels "
            f"with other names, give state as {count} positions in that order, then any "
            f"velocities, and input as {count} efforts"
        )
    return found


def _in_order(joints: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    return dict(zip(joints, columns, strict=True)) if len(joints) == len(columns) else {}


def _strangers(description: RobotDescription, names: Collection[str]) -> list[str]:
    """List the reported joints that the URDF lacks."""
    known = {joint.casefold() for joint in description.joints}
    found = (re.search(rf"joint_states?/(.+)/{_FIELDS[0]}$", name) for name in names)
    return [match[1] for match in found if match and match[1].casefold() not in known]


def _mismatches(robot: Robot, names: Collection[str]) -> list[str]:
    """A stranger alone is some other device. Beside a silent joint, it is a wrong name."""
    strangers, silent = _strangers(robot.description, names), robot.unreported
    reported = {name.split("/")[-2] for name in names if name.endswith("/position")}
    missing = set(robot.description.driven) - gripper_joints(robot.description) - reported
    if strangers and (missing := missing - set(robot.joints)):
        raise RenoError(
            f"the URDF lacks the joint {', '.join(strangers[:8])}, and its own "
            f"{', '.join(sorted(missing)[:8])} is not reported: is it the URDF of this robot? "
            "If so, leave the other joints out with state"
        )
    return [
        *(f"the URDF lacks the joint {joint}, which is left out" for joint in strangers),
        *(f"{joint} is not reported, and is taken to stay at 0" for joint in silent),
    ]


def _imu(names: Collection[str]) -> tuple[str, ...]:
    """Return the channels of the IMU with the shortest name: a camera's has a longer one."""
    for first in sorted(names, key=lambda name: (len(name), name)):
        if found := re.search(_IMU_FIELDS[0], first, re.IGNORECASE):
            stem = re.escape(first[: found.start()])
            wanted = [re.compile(stem + field, re.IGNORECASE) for field in _IMU_FIELDS]
            channels = [name for pattern in wanted for name in names if pattern.match(name)]
            if len(channels) == len(_IMU_FIELDS):
                return tuple(channels)
    return ()
