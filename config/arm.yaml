# Parameters for arm.launch.py and `reno demo --robot arm`: force control with no force sensor.
# For your own arm, change joints, and say how it is commanded. The limits come from its URDF.

/**/controller:
  ros__parameters:
    joints: [shoulder_pan, shoulder_lift, elbow, forearm_roll, wrist_pitch, wrist_roll]
    command_interface: effort  # Or position.
    # With effort commands: robot, if the arm adds its own weight to them.
    gravity_compensation: controller

    force: 20.0  # N
    path_speed: 0.1  # m/s
    excitation_seconds: 6.0

/**/identifier:
  ros__parameters:
    priority: 30  # The controller stops the arm if the identifier's answers are late.

/**/wiper:
  ros__parameters:
    # About 5 cm above the simulated table.
    centre: [0.51, 0.0, 0.11]

/**/sim_robot:
  ros__parameters:
    plant: arm
    drive: topics
    rate: 250.0
