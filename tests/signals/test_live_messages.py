"""rclpy's messages have other classes than a bag's, and must give the same channels."""

import math

import pytest

from reno_ros import RenoError
from reno_ros.signals.channels import Channels
from reno_ros.signals.renaming import Renaming
from reno_ros.signals.stream import Catalogue, SampleStream

sensors = pytest.importorskip("sensor_msgs.msg")


def state_of(catalogue, patterns, topic, message):
    catalogue.observe(topic, message)
    stream = SampleStream(Channels.choose(patterns, "", catalogue.channels), catalogue)
    return stream.push(topic, message, 1.0).state


def test_named_entries_angles_and_bytes():
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
    from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

    goal = JointTrajectory(joint_names=["b", "a"], points=[JointTrajectoryPoint(positions=[2, 1])])
    assert state_of(Catalogue(), "/goal/*/positions", "/goal", goal) == [1, 2]
    imu = sensors.Imu()
    imu.orientation.x, imu.orientation.w = math.sin(0.2), math.cos(0.2)
    assert state_of(Catalogue(), "*roll,*yaw", "/imu", imu) == pytest.approx([0.4, 0])
    status = DiagnosticArray(status=[DiagnosticStatus(name="motor", level=DiagnosticStatus.ERROR)])
    assert state_of(Catalogue(), "/d/status/motor/level", "/d", status) == [2]


def test_a_glob_takes_a_joint_once_it_has_a_value():
    catalogue, joints = Catalogue(), sensors.JointState(name=["a", "b"], effort=[1, math.nan])
    assert state_of(catalogue, "*/effort", "/js", joints) == [1]
    assert "/js/b/effort" in catalogue.channels.notes()[0]
    joints.effort[1] = 2
    assert any(catalogue.is_new("/js", joints) for _ in range(20))
    assert state_of(catalogue, "*/effort", "/js", joints) == [1, 2]


def test_renaming():
    joints = sensors.JointState(name=["FL_hip", "FR_hip"], position=[1, 2])
    assert state_of(Catalogue(Renaming("FR=FL")), "/js/FL_hip/position", "/js", joints) == [2]
    assert list(map(Renaming("q1=q0,q2=q1"), ["q0", "q1", "q2", "q10"])) == [
        "q2",
        "q0",
        "q1",
        "q10",
    ]
    with pytest.raises(RenoError, match="OLD=NEW"):
        Renaming("FR")
