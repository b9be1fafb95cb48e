# Parameters for hil.launch.py and `reno demo`: a two-joint finger with a soft pad, at 200 Hz.

/**/serial_bridge:
  ros__parameters:
    # The device sends each joint's position, then velocity, then the effort that it now applies.
    joints: [knuckle, tip]

/**/identifier:
  ros__parameters:
    state: ["joint_states/*/position", "joint_states/*/velocity"]
    # This device reports its commands as the effort. A measured effort would not do.
    input: ["joint_states/*/effort"]

/**/controller:
  ros__parameters:
    joints: [knuckle, tip]
    input: ["joint_states/*/effort"]

    # These have no defaults. The unit is N·m.
    input_min: [-0.8, -0.4]
    input_max: [0.8, 0.4]
    slew: [40.0, 20.0]
    safe_behaviour: hold
    safe_effort: [-0.05, -0.008]  # The finger's weight.
    stiffness: [1.0, 0.4]
    damping: [0.016, 0.003]

    limited: ["*/position"]
    state_min: [-0.6]
    state_max: [0.6]

    # Lets ~/excite gather the first data.
    excitation: [0.015, 0.006]
    excitation_seconds: 10.0

/**/sim_robot:
  ros__parameters:
    plant: padded_finger
    rate: 200.0
