# Parameters for surrogate.launch.py: an occupancy grid in, and a grid of each output out.
# docs/surrogate-topics.md explains them.

/**/surrogate:
  ros__parameters:
    # Your own model, trained on maps from 0 (free) to 1 (occupied), with --extent in metres.
    models: ["map_model.onnx"]
    input_topics: ["map"]

    # Unknown cells count as occupied. Without this, a few are filled from their neighbours.
    missing_values: [1.0]

    # For each of the model's scalars: a topic, a field of one, or a number.
    # parameter_topics: ["cmd_vel/linear/x", "0.3"]
