"""A simulated arm calibrates itself, finds a tilted table, and wipes it until it is stopped."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

# The simulator waits for the controller, so that a busy machine only slows the story. The time-outs
# are then in seconds that the machine may stall for.
LOCKSTEP = {
    "identifier": {"max_age": 5.0},
    "controller": {"state_timeout": 5.0, "model_timeout": 10.0, "deadline": 1.0},
    "sim_robot": {"lockstep": 1.0},
    "wiper": {},
}


def nodes(context):
    is_simulated = LaunchConfiguration("sim").perform(context).lower() == "true"
    parameters = LOCKSTEP if is_simulated else {"identifier": {}, "controller": {}}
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
    config = PathJoinSubstitution([FindPackageShare("reno_ros"), "config", "arm.yaml"])
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "sim",
                default_value="true",
                choices=["true", "false"],
                description="With false, only the identifier and the controller start.",
            ),
            DeclareLaunchArgument("config", default_value=config, description="The parameters."),
            DeclareLaunchArgument("namespace", default_value="", description="The robot's."),
            OpaqueFunction(function=nodes),
        ]
    )
