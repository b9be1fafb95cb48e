"""Closes the loop over a serial port. With no port, a simulated robot stands behind one."""

import os
import tempfile

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def nodes(context):
    real_port = LaunchConfiguration("port").perform(context)
    port = real_port or os.path.join(tempfile.gettempdir(), f"reno-sim-{os.getpid()}")
    parameters = {"serial_bridge": {"port": port}, "identifier": {}, "controller": {}}
    if not real_port:
        parameters["sim_robot"] = {"drive": "serial", "port": port}
    return [
        Node(
            package="reno_ros",
            executable=executable,
            namespace=LaunchConfiguration("namespace"),
            parameters=[LaunchConfiguration("config"), own],
            output="screen",
        )
        for executable, own in parameters.items()
    ]


def generate_launch_description():
    config = PathJoinSubstitution([FindPackageShare("reno_ros"), "config", "hil.yaml"])
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "port", default_value="", description="A device or a URL. Empty simulates one."
            ),
            DeclareLaunchArgument(
                "config", default_value=config, description="The parameter file, with the limits."
            ),
            DeclareLaunchArgument("namespace", default_value="", description="The robot's."),
            OpaqueFunction(function=nodes),
        ]
    )
