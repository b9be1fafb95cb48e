# Effort commands, through a forward controller.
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
    interface_name: effort

/**/identifier:
  ros__parameters:
    state: ["joint_states/*/position", "joint_states/*/velocity"]
    input: ["controller/commands/*/effort"]

/**/controller:
  ros__parameters:
    joints: [j0, j1, j2]  # In the order of arm_controller's.
    command_type: Float64MultiArray
    command_interface: effort

    # The unit is N·m.
    input_min: [-60.0, -30.0, -10.0]
    input_max: [60.0, 30.0, 10.0]
    slew: [3000.0, 1500.0, 500.0]
    safe_behaviour: hold
    safe_effort: [21.0, 6.1, 0.46]  # The weight, at the middle of the work.
    stiffness: [150.0, 50.0, 8.0]
    damping: [10.0, 3.0, 0.5]
    excitation: [3.6, 1.8, 0.6]

    limited: ["*/position"]
    state_min: [-1.0]
    state_max: [1.0]
