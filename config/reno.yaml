# Parameters for reno.launch.py. docs/reference.md lists them all.
# For an arm or a legged robot with a URDF, start from robot.yaml instead.
# "/**/" makes them hold under any namespace.

/**/identifier:
  ros__parameters:
    # Channels are TOPIC/FIELD, and globs work. `reno channels BAG` lists a robot's.
    # Without a leading /, a topic is found in the node's namespace.
    state: ["joint_states/*/position", "joint_states/*/velocity"]

    # What drives the robot. For control, name the commands: a measured effort holds the
    # contact's reaction too. Write [""] for no input.
    input: ["joint_states/*/effort"]

    # To teach the contact states, name a switch, or a force with a threshold. A few seconds will do.
    # labels: "wrench/wrench/force/z>5"

    # 0 chooses the contact states and their modes.
    modes: 0

    # The steps that the model is fitted to. Fewer follow drift sooner. 0 is 10,000, and at least 10 s.
    window: 0

    # A sample older than this, in seconds, is never answered as valid.
    max_age: 0.1

    # To start from a model that ~/save wrote, and optionally keep it as it is:
    # model: model.json
    # frozen: true

    # To go on from the last ~/save after a restart, if there is one:
    # resume: true

/**/surrogate:
  ros__parameters:
    # Shipped names, or paths of ONNX files from `reno train`.
    models: ["burgers"]
