# Position commands, through joint_trajectory_controller.
# Give this one file to ros2_control and to ros2_control.launch.py. Replace the joints, and every
# limit and gain: they are those of a simulated 3-link arm.

/**/controller_manager:
  ros__parameters:
    update_rate: 200
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController

/**/arm_controller:
  ros__parameters:
    joints: [j0, j1, j2]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    # Each command goes on from the last, not from the measured pose. Humble calls this
    # open_loop_control.
    interpolate_from_desired_state: true
    cmd_timeout: 0.1  # It acts only if it exceeds constraints.goal_time.

/**/identifier:
  ros__parameters:
    state: ["joint_states/*/position", "joint_states/*/velocity"]
    input: ["controller/commands/*/position"]

/**/controller:
  ros__parameters:
    joints: [j0, j1, j2]  # In the order of arm_controller's.
    command_type: JointTrajectory
    command_interface: position

    # The unit is rad, so the slew is the top speed.
    input_min: [-1.0]
    input_max: [1.0]
    slew: [3.0]
    excitation: [0.004]

    limited: ["*/position"]
    state_min: [-1.0]
    state_max: [1.0]
