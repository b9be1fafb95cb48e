"""Serves a surrogate on a robot's images or occupancy grids."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description():
    config = PathJoinSubstitution([FindPackageShare("reno_ros"), "config", "depth_image.yaml"])
    arguments = [
        ("config", config, "The parameter file. Copy depth_image.yaml or occupancy_grid.yaml."),
        ("namespace", "", "The robot's namespace. Topics with no leading / are found in it."),
        ("use_sim_time", "false", "Follow /clock, for a simulator or `ros2 bag play --clock`."),
    ]
    node = Node(
        package="reno_ros",
        executable="surrogate",
        namespace=LaunchConfiguration("namespace"),
        parameters=[
            LaunchConfiguration("config"),
            {"use_sim_time": LaunchConfiguration("use_sim_time")},
        ],
        output="screen",
    )
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]
    return LaunchDescription([*declared, node])
