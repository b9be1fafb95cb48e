"""A reference as a `JointTrajectory`, and back."""

from builtin_interfaces.msg import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from reno_ros.control.reference import Reference
from reno_ros.nodes.commands import stamp_at
from reno_ros.signals.messages import stamp_of


def reference_of(message: JointTrajectory, now: float) -> Reference | None:
    """Read a trajectory, which starts `now` if it has no stamp. One with no points is None."""
    if not (points := message.points):
        return None
    start = stamp_of(message) or now
    return Reference(
        message.joint_names,
        [start + p.time_from_start.sec + 1e-9 * p.time_from_start.nanosec for p in points],
        [point.positions for point in points],
        [point.velocities for point in points] if any(len(p.velocities) for p in points) else None,
    )


def trajectory_message(reference: Reference) -> JointTrajectory:
    """Write a reference, stamped with the time of its first point."""
    message, start = JointTrajectory(joint_names=reference.joints), reference.times[0]
    message.header.stamp = stamp_at(start)
    for index, time in enumerate(reference.times):
        offset = stamp_at(time - start)
        point = JointTrajectoryPoint(positions=reference.positions[index].tolist())
        point.time_from_start = Duration(sec=offset.sec, nanosec=offset.nanosec)
        if reference.velocities is not None:
            point.velocities = reference.velocities[index].tolist()
        message.points.append(point)
    return message
