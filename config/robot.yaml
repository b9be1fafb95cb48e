# Parameters for an arm or a legged robot that publishes robot_description and joint_states.
# Nothing has to be set. docs/reference.md lists all that can be.

/**/identifier:
  ros__parameters:
    # A sample older than this, in seconds, is never answered as valid.
    max_age: 0.1

    # The links whose contacts are wanted, if not each limb's last:
    # tips: ["tool0"]

    # To go on from the last ~/save after a restart, if there is one:
    # resume: true

/**/surrogate:
  ros__parameters:
    # Shipped names, or paths of ONNX files from `reno train`.
    models: ["burgers"]
