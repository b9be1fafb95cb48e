# Velocity commands, through a forward controller.
# Give this one file to ros2_control and to ros2_control.launch.py. Replace the joints, and every
# limit and gain: they are those of a simulated 3-link arm.

/**/controller_manager:
  ros__parameters:
    update_rate: 200
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    arm_controller:
      type: forward_command_controller/ForwardCommandController

/**/arm_controller:
  ros__parameters:
    joints: [j0, j1, j2]
    interface_name: velocity

/**/identifier:
  ros__parameters:
    state: ["joint_states/*/position", "joint_states/*/velocity"]
    input: ["controller/commands/*/velocity"]

/**/controller:
  ros__parameters:
    joints: [j0, j1, j2]  # In the order of arm_controller's.
    command_type: Float64MultiArray
    command_interface: velocity

    # The unit is rad/s, so the slew is the top acceleration.
    input_min: [-3.0]
    input_max: [3.0]
    slew: [60.0]
    excitation: [0.15]

    limited: ["*/position"]
    state_min: [-1.0]
    state_max: [1.0]
